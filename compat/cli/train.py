"""``dl4jax train``."""

import shutil
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Exit, Option

from compat.cli.convert import check_writable, write
from compat.cli.evaluate import figures_of
from compat.cli.options import AsJson, BatchSize, DataOptions, ModelOptions, input_shapes
from compat.cli.output import note, print_json
from compat.cli.targets import CHECKPOINT, Overwrite, check_folder, check_target, inputs_of, is_among
from compat.formats import FORMATS, Format, format_for

if TYPE_CHECKING:
    from functional import Model, Run


@dataclass(frozen=True)
class ClusterOptions:
    """Training on several devices or hosts."""

    devices: Annotated[int | None, Option(min=1, metavar="N", help="Split each batch over this many devices.")] = None
    shard_parameters: Annotated[
        bool, Option("--shard-parameters", help="Split the parameters over the devices too.")
    ] = False
    coordinator: Annotated[
        str | None, Option(metavar="HOST:PORT", help="The address of process 0. Under SLURM it is found.")
    ] = None
    processes: Annotated[
        int | None, Option("--processes", "--num-processes", min=1, metavar="N", help="How many train together.")
    ] = None
    process_index: Annotated[
        int | None, Option("--process-index", "--process-id", min=0, metavar="N", help="This one's number, from 0.")
    ] = None


def train(
    source: ModelOptions,
    cluster: ClusterOptions,
    reading: DataOptions,
    epochs: Annotated[int, Option(min=1, metavar="N", help="Passes over the data, resumed ones included.")] = 10,
    batch_size: BatchSize = None,
    out: Annotated[
        Path | None,
        Option("--out", "-o", metavar="PATH", help="A folder for checkpoints, or a file such as model.zip."),
    ] = None,
    resume: Annotated[bool, Option("--resume", help="Go on with the run in --out, if there is one.")] = False,
    overwrite: Overwrite = False,
    test_data: Annotated[
        str | None, Option("--test-data", "--validation", metavar="DATA", help="Data to measure on after each epoch.")
    ] = None,
    holdout: Annotated[
        float | None, Option(min=0, max=1, metavar="FRACTION", help="Keep this share of --data for that instead.")
    ] = None,
    scale_labels: Annotated[bool, Option("--scale-labels", help="Apply --scale to numeric labels too.")] = False,
    shuffle: Annotated[bool, Option(help="Take the examples in a new order each epoch.")] = True,
    patience: Annotated[
        int | None, Option(min=1, metavar="N", help="Stop after N epochs with no gain, and keep the best model.")
    ] = None,
    tensorboard: Annotated[Path | None, Option(metavar="DIR", help="Write TensorBoard's event files here.")] = None,
    as_json: AsJson = False,
) -> None:
    """Train a model with its own loss and optimiser.

    \b
    Examples:
      dl4jax train examples/DigitsCnn.java --data digits --epochs 20
      dl4jax train conf.json --data flowers.csv --label species --scale standard --out run
      dl4jax train trainer_config.py --out run --resume
    """
    from functional import join_processes
    from functional.parallel.processes import is_primary

    join_processes(cluster.coordinator, cluster.processes, cluster.process_index)

    import functional
    from compat.cli.data.jobs import Training, open_job
    from functional import Checkpoints, device_mesh
    from functional.model.scaling import scalings_of

    out = out or (source.model if resume and source.model.is_dir() else None)
    form = out and (format_for(out) or CHECKPOINT)
    folder = out if form == CHECKPOINT else None
    if resume and (folder is None or overwrite):
        raise ValueError("--resume needs --out with the folder of the run, and does not go with --overwrite")
    if out and form:
        inputs = inputs_of(source, reading) | ({Path(test_data): "the test data"} if test_data else {})
        _check_out(out, form, source, inputs, resume, overwrite)
    if tensorboard:
        check_folder(tensorboard)
    mesh = device_mesh(cluster.devices) if cluster.devices or cluster.shard_parameters else None
    training = Training(test_data, holdout, scale_labels, folder if resume else None)
    with open_job(source, reading, batch_size, training) as job:
        if out and form:
            check_writable(job.model, form)
        try:
            with _keeping(out):
                model, history = functional.fit(
                    job.model,
                    job.train,
                    epochs=epochs,
                    batch_size=batch_size,
                    shuffle=shuffle,
                    validation=job.test,
                    callbacks=_callbacks(patience, tensorboard, silent=as_json or not is_primary()),
                    checkpoint=folder and Checkpoints(folder, resume=resume),
                    mesh=mesh,
                    shard_parameters=cluster.shard_parameters,
                )
        except KeyboardInterrupt:
            note(f"Interrupted. The run is saved in {folder}: add --resume to go on." if folder else "Interrupted.")
            raise Exit(130) from None
        if out and form and not folder and is_primary():
            with _keeping(out, model):
                write(model, out, form, input_shapes(None, model))
        part, data = ("train", job.train) if job.test is None else ("test", job.test)
        evaluation = job.evaluate(model, data, mesh=mesh)
    if not is_primary():
        return
    if as_json:
        result = {"epochs": history.epochs, "steps": model.step, part: figures_of(evaluation, job.classes)}
        print_json(result | {"out": out and str(out)})
        return
    for name, value in evaluation.figures().items():
        print(f"{part} {name} {value:.4f}" if value == 0 or 1e-3 <= abs(value) < 1e6 else f"{part} {name} {value:.4g}")
    if out and form is not FORMATS["dl4j"] and any(scalings_of(model.graph)):
        note("The saved model scales its data itself: give it unscaled arrays, in Python too.")
    note(f"Saved in {out}" if out else "The model was not saved: --out FOLDER keeps it.")


def _check_out(
    out: Path, form: Format, source: ModelOptions, inputs: dict[Path, str], resume: bool, overwrite: bool
) -> None:
    """A model may be written back to where it came from, since the new one holds all of its training."""
    from functional.checkpoints.folder import is_checkpoint

    comes_back = (form is CHECKPOINT or form.origin) and is_among(out, [source.model, source.weights])
    check_target(out, form, {} if comes_back else inputs, overwrite)
    if form is CHECKPOINT and is_checkpoint(out) and not (resume or overwrite or comes_back):
        raise ValueError(f"{out} already holds a run: add --resume to go on with it, or --overwrite to replace it")


@contextmanager
def _keeping(out: Path | None, model: "Model | None" = None) -> Iterator[None]:
    """If ``out`` cannot be written, ``model`` or the one that `fit` hands over is saved beside it, or else anywhere."""
    import jax

    from functional.checkpoints.saving import begin_save, snapshot_model

    try:
        yield
    except Exception as error:
        model = model or (getattr(error, "model", None) if isinstance(error, OSError) else None)
        if out is None or model is None or jax.process_count() > 1:
            raise
        for place in (out.absolute().parent, Path.home(), None):
            with suppress(OSError), ExitStack() as failing:
                kept = Path(tempfile.mkdtemp(prefix=f"{out.stem[:40]}-", dir=place))
                failing.callback(shutil.rmtree, kept)
                begin_save(kept, {"latest": snapshot_model(model)}, {}, packed=False)()  # large files may be the fault
                failing.pop_all()
                note(f"The trained model is saved in {kept}, because of this error.")
                break
        else:
            note("The trained model is lost: it could not be saved in the home or the temporary folder either.")
        raise


def _callbacks(patience: int | None, tensorboard: Path | None, *, silent: bool) -> list[Any]:
    from functional import EarlyStopping
    from functional.training.callbacks import someone_is_watching
    from functional.training.history import format_figures

    def print_epoch(run: "Run") -> None:
        figures = format_figures(run.history.epochs[-1])
        with suppress(OSError):  # a full disk or a closed pipe is no reason to stop
            print(f"epoch {len(run.history.epochs)}/{run.epochs}: {figures}", flush=True)

    callbacks: list[Any] = [] if silent or someone_is_watching() else [print_epoch]  # a terminal has the bar
    if patience is not None:
        callbacks.append(EarlyStopping(patience=patience))
    if tensorboard is not None:
        from functional import TensorBoard

        callbacks.append(TensorBoard(tensorboard))
    return callbacks
