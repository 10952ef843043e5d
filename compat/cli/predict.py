"""``dl4jax predict``."""

import sys
from pathlib import Path
from typing import Annotated

from typer import Option

from compat.cli.options import AsJson, BatchSize, DataOptions, ModelOptions
from compat.cli.output import note, print_json
from compat.cli.targets import Overwrite, check_target, inputs_of


def predict(
    source: ModelOptions,
    reading: DataOptions,
    out: Annotated[
        Path | None, Option("--out", "--output", "-o", metavar="FILE", help="A .csv, .npy or .npz file to write.")
    ] = None,
    layer: Annotated[
        list[str] | None, Option(metavar="NAME", help="A layer to fetch in place of the outputs. Repeat for more.")
    ] = None,
    batch_size: BatchSize = 256,
    overwrite: Overwrite = False,
    as_json: AsJson = False,
) -> None:
    """Apply a model to data. Without --out, prints CSV.

    \b
    Examples:
      dl4jax predict run --data new.csv --out predictions.csv
      dl4jax predict model.zip --data photos/ --json
    """
    ending = out.suffix.lower() if out else ".csv"
    if ending not in (".csv", ".npy", ".npz"):
        raise ValueError(f"predictions are written as .csv, .npy or .npz, not as {out}")
    if reading.data is None:
        raise ValueError("give the data to predict for, with --data")
    if out:
        check_target(out, None, inputs_of(source, reading), overwrite)
    import numpy as np

    from compat.cli.data.feeding import for_predicting
    from compat.cli.data.predictions import as_dict, as_rows, results_for
    from functional.core.files import replacing
    from functional.data.tables import write_table

    model = source.trained(source.load())
    names = layer or [port.name for port in model.graph.outputs if port.predicted]
    if ending == ".npy" and len(names) > 1:
        raise ValueError(f"there are {len(names)} outputs, and a .npy file holds one: use .npz, or pick with --layer")
    model, examples = for_predicting(model, reading.data, reading, names)
    results = results_for(model, examples, names, batch_size)
    if out is not None:
        with replacing(out) as stream:
            if ending == ".csv":
                header, rows = as_rows(model, results, examples)
                write_table(stream, header, rows, mark=not "".join([*header, *examples.names]).isascii())
            elif ending == ".npy":
                np.save(stream, next(iter(results.values())))
            else:
                np.savez(stream, **results)
        note(f"Wrote {examples.count:,} predictions to {out}")
    if as_json:
        print_json(as_dict(model, results, examples))
    elif out is None:
        write_table(sys.stdout.buffer, *as_rows(model, results, examples))
        sys.stdout.buffer.flush()
