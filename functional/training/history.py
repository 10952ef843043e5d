"""The record of a run."""

import math
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(repr=False)
class History:
    """What `fit` saw.

    Attributes:
        loss: The loss before each update.
        epochs: For each epoch its ``epoch`` and ``step`` counts, its mean ``loss``, and the validation figures,
            such as ``val_loss`` and ``val_accuracy``. ``history["val_loss"]`` is one of these for every epoch.
        first_step: The model's step count when the run began.
    """

    loss: list[float] = field(default_factory=list)
    epochs: list[dict[str, float]] = field(default_factory=list)
    first_step: int = 0

    def __getitem__(self, name: str) -> list[float]:
        if self.epochs and name not in self.epochs[-1]:
            raise KeyError(f"no figure {name!r} was recorded; there are {list(self.epochs[-1])}")
        return [figures.get(name, math.nan) for figures in self.epochs]

    def __repr__(self) -> str:
        latest = f": {format_figures(self.epochs[-1])}" if self.epochs else ""
        return f"<History of {len(self.loss)} updates in {len(self.epochs)} epochs{latest}>"

    def plot(self) -> "Figure":
        """The loss by update, and beside it the validation accuracy if there is any."""
        from functional.display.plotting import new_figure

        recorded = self.epochs[-1] if self.epochs else {}
        accuracies = [name for name in recorded if name.endswith("accuracy")]
        figure, axes = new_figure(2 if accuracies else 1)
        axes[0].plot(
            range(self.first_step, self.first_step + len(self.loss)), self.loss, alpha=0.35, label="each update"
        )
        for name, label in (("loss", "epoch mean"), ("val_loss", "validation")):
            if name in recorded:
                axes[0].plot(self["step"], self[name], marker=".", label=label)
        axes[0].set(xlabel="update", ylabel="loss")
        axes[0].legend()
        for name in accuracies:
            axes[1].plot(self["epoch"], self[name], marker=".", label=name)
        if accuracies:
            axes[1].set(xlabel="epoch", ylabel="validation accuracy")
            axes[1].locator_params(axis="x", integer=True)
            axes[1].legend()
        return figure


def format_figures(figures: dict[str, float]) -> str:
    """An epoch's main figures on one line."""
    return ", ".join(f"{name} {value:.4g}" for name, value in figures.items() if name.endswith(("loss", "accuracy")))
