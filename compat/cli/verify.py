"""``dl4jax verify``."""

import os
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Exit, Option

from compat.cli.options import AsJson, DataOptions, ModelOptions, input_shapes
from compat.cli.output import explain, note, print_json
from compat.cli.targets import Overwrite, check_target, inputs_of

if TYPE_CHECKING:
    from compat.verification.report import Verification
    from functional import Examples, Model


def verify(
    source: ModelOptions,
    reading: DataOptions,
    expected: Annotated[
        list[Path] | None,
        Option(metavar="FILE", help="The outputs for --data, saved from Java as ND4J, .npy or CSV. Repeat for more."),
    ] = None,
    version: Annotated[
        str | None, Option("--version", metavar="VERSION", help="The release to fetch and follow, like --release.")
    ] = None,
    classpath: Annotated[
        list[str] | None, Option(metavar="JAR", help="The model's own Java classes. Repeat for more.")
    ] = None,
    report: Annotated[Path | None, Option(metavar="FILE.html", help="A page to write, for a reviewer.")] = None,
    overwrite: Overwrite = False,
    as_json: AsJson = False,
) -> None:
    """Compare a converted model with real DL4J, or with outputs saved from it.

    The exit status is 0 if they agree, 1 if they differ, and 2 if it could not tell.

    \b
    Examples:
      dl4jax verify model.zip
      dl4jax verify model.zip --data test.csv --report verified.html
      dl4jax verify model.zip --data x.bin --expected y.bin
    """
    try:
        if report and report.suffix.lower() not in (".html", ".htm"):
            raise ValueError(f"the report is an HTML page, so {report} cannot be its name")
        if report:
            check_target(
                report, None, inputs_of(source, reading) | dict.fromkeys(expected or (), "the outputs"), overwrite
            )
        if version and source.release not in (None, version):
            raise ValueError("--version and --release say different things")
        result = _verified(source, reading, expected, version, classpath or [])
        if as_json:
            print_json(asdict(result) | {"ok": result.ok, "conclusion": result.conclusion})
        else:
            print(result)
        if report:
            result.save_report(report)
            note(f"Wrote {report}")
    except Exception as error:  # any other status would say that they differ
        if os.environ.get("DL4JAX_TRACEBACK"):
            raise
        note(f"error: {explain(error)}")
        raise Exit(2) from None
    raise Exit(result.status)


def _verified(
    source: ModelOptions, reading: DataOptions, expected: list[Path] | None, version: str | None, classpath: list[str]
) -> "Verification":
    from compat.cli.data.feeding import configured, for_predicting
    from compat.verification.verifying import verify_fed
    from functional.data.port_sizes import with_shapes

    def feed(model: "Model") -> tuple["Model", "Examples | None"]:
        if reading.data is None:
            shaped = with_shapes(model.graph, input_shapes(reading.input_shape, model))
            return configured(model.replace(graph=shaped), reading), None
        return for_predicting(source.trained(model), reading.data, reading, [p.name for p in model.graph.outputs])

    spelt = (reading.label, reading.ignore, reading.separator, reading.decimal, reading.header, reading.sheet)
    if reading.data is None and any(option is not None for option in spelt):
        raise ValueError("the options about a table's columns and spelling go with --data")
    options = source.arguments() | {"version": version or source.release, "normalizer": reading.normalizer}
    given = {name: value for name, value in options.items() if value is not None}
    raw = reading.data and Path(reading.data).expanduser()
    return verify_fed(source.model, feed, raw, expected, classpath, None, given)
