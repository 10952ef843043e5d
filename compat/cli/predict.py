"""``dl4jax predict``."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from compat.cli.options import AsJson, BatchSize, DataOptions, ModelOptions
from compat.cli.output import note, print_json

if TYPE_CHECKING:
    from compat.cli.data.feeding import Feeder

Columns = list[tuple[str, Any]]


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
    if out and out.exists() and Path(reading.data).exists() and out.samefile(reading.data):
        raise ValueError(f"that would replace the data in {out}: choose another --out")
    import numpy as np

    from compat.cli.data.feeding import Feeder
    from functional.core.files import replacing
    from functional.data.tables import write_table

    model = source.trained(source.load())
    names = layer or [port.name for port in model.graph.outputs if port.predicted]
    if ending == ".npy" and len(names) > 1:
        raise ValueError(f"there are {len(names)} outputs, and a .npy file holds one: use .npz, or pick with --layer")
    feeder = Feeder(model, reading)
    batch, files = feeder.unlabelled(reading.data, names)
    arrays = model.predict(batch.inputs, mask=batch.input_mask, outputs=names, batch_size=batch_size)
    results = {name: feeder.in_label_units(name, array) for name, array in zip(names, arrays, strict=True)}
    if out is not None:
        with replacing(out) as stream:
            if ending == ".csv":
                header, rows = _table(feeder, results, files)
                write_table(stream, header, rows, mark=not "".join([*header, *files]).isascii())
            elif ending == ".npy":
                np.save(stream, results[names[0]])
            else:
                np.savez(stream, **results)
        note(f"Wrote {len(arrays[0]):,} predictions to {out}")
    if as_json:
        print_json(_as_json(feeder, results, files))
    elif out is None:
        write_table(sys.stdout.buffer, *_table(feeder, results, files))
        sys.stdout.buffer.flush()


def _as_json(feeder: "Feeder", results: dict[str, Any], files: list[str]) -> dict[str, Any]:
    found: dict[str, Any] = {"files": files} if files else {}
    for index, (name, array) in enumerate(results.items()):
        prefix = f"{name}/" if index else ""
        found[f"{prefix}predictions"] = array
        if (chosen := feeder.chosen_classes(name, feeder.channels_last(name, array))) is not None:
            found[f"{prefix}classes"] = chosen
    return found


def _table(feeder: "Feeder", results: dict[str, Any], files: list[str]) -> tuple[list[str], Any]:
    """A row for each example, or for each time step of each."""
    import numpy as np

    arrays = {name: feeder.channels_last(name, array) for name, array in results.items()}
    arrays = {name: array[:, None] if array.ndim == 1 else array for name, array in arrays.items()}
    positions, *others = {array.shape[:-1] for array in arrays.values()}
    if others or len(positions) > 2:
        shapes = ", ".join(str(list(array.shape)) for array in results.values())
        raise ValueError(f"predictions of the shape {shapes} do not fit in a table: write .npy or .npz with --out")
    places = np.indices(positions).reshape(len(positions), -1)
    columns: Columns = [("file", [files[example] for example in places[0]])] if files else []
    columns += zip(("example", "step"), places, strict=True) if len(positions) == 2 else ()
    for name, array in arrays.items():
        prefix, rows = f"{name}/" if len(arrays) > 1 else "", array.reshape(-1, array.shape[-1])
        if (chosen := feeder.chosen_classes(name, rows)) is not None:
            columns.append((f"{prefix}class", chosen.tolist()))
        columns += zip((prefix + title for title in feeder.column_titles(name, rows.shape[1])), rows.T, strict=True)
    return [title for title, _ in columns], zip(*(values for _, values in columns), strict=True)
