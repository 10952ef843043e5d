"""``dl4jax evaluate``."""

from typing import TYPE_CHECKING, Any

from compat.cli.options import AsJson, BatchSize, DataOptions, ModelOptions
from compat.cli.output import print_json

if TYPE_CHECKING:
    from functional import Evaluation


def evaluate(source: ModelOptions, reading: DataOptions, batch_size: BatchSize = None, as_json: AsJson = False) -> None:
    """Measure a model on labelled data.

    \b
    Examples:
      dl4jax evaluate run --data digits
      dl4jax evaluate model.zip --data test.csv --label 0 --json
    """
    from compat.cli.data.jobs import open_job

    with open_job(source, reading, batch_size) as job:
        evaluation = job.evaluate(job.model, job.test, batch_size)
    if as_json:
        print_json(figures_of(evaluation, job.classes))
        return
    print(evaluation)
    for output, names in job.classes.items():
        whose = f" of {output}" if len(evaluation.outputs) > 1 else ""
        print(f"\nClasses{whose}: {', '.join(f'{index} {name}' for index, name in enumerate(names))}")


def figures_of(evaluation: "Evaluation", classes: dict[str, tuple[str, ...]]) -> dict[str, Any]:
    """The headline figures, and for each output that has them the classes and the confusion matrix."""
    from functional.evaluation.classification import Classification
    from functional.evaluation.multilabel import Multilabel

    figures: dict[str, Any] = dict(evaluation.figures())
    for index, (output, report) in enumerate(evaluation.outputs.items()):
        if isinstance(report, Classification | Multilabel) and report.classes <= 1000:
            prefix = f"{output}/" if index else ""
            figures[f"{prefix}classes"] = classes.get(output, list(range(report.classes)))
            figures[f"{prefix}confusion_matrix"] = report.confusion_matrix
    return figures
