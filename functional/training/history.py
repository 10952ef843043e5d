"""The record of a run."""

import math
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

import numpy as np

if TYPE_CHECKING:
    from matplotlib.figure import Figure
    from pandas import DataFrame


@dataclass(repr=False)
class History:
    """What `fit` saw.

    Attributes:
        loss: The loss before each update.
        epochs: For each epoch its ``epoch`` and ``step`` counts, its mean ``loss``, and the validation figures,
            such as ``val_loss`` and ``val_accuracy``. ``history["val_loss"]`` is one of these for every epoch.
        first_step: The model's step count when the run began.
        interrupted: Whether Ctrl-C or a signal cut the run short, so that its model is no result.
    """

    loss: list[float] = field(default_factory=list)
    epochs: list[dict[str, float]] = field(default_factory=list)
    first_step: int = 0
    interrupted: bool = False

    def __getitem__(self, name: str) -> list[float]:
        if self.epochs and name not in self.epochs[-1]:
            raise KeyError(f"no figure {name!r} was recorded; there are {list(self.epochs[-1])}")
        return [figures.get(name, math.nan) for figures in self.epochs]

    def __repr__(self) -> str:
        latest = f": {format_figures(self.epochs[-1])}" if self.epochs else ""
        cut = ", INTERRUPTED" if self.interrupted else ""
        return f"<History of {len(self.loss)} updates in {len(self.epochs)} epochs{cut}{latest}>"

    def to_frame(self) -> "DataFrame":
        """A pandas table with a row for each epoch, and a column for each figure."""
        import pandas

        return pandas.DataFrame(self.epochs)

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


class Histories(History):
    """An ensemble's: ``loss`` and ``history["val_loss"]`` have a first axis, and ``members`` has each one's own."""

    def __init__(self, joint: History, count: int) -> None:
        losses = np.reshape(joint.loss, (-1, count)).T
        epochs = [{name: np.broadcast_to(value, count) for name, value in each.items()} for each in joint.epochs]
        vars(self).update(vars(joint), loss=losses, epochs=epochs)
        self.members = [
            replace(joint, loss=own.tolist(), epochs=[{k: v[index].item() for k, v in each.items()} for each in epochs])
            for index, own in enumerate(losses)
        ]

    def __getitem__(self, name: str) -> Any:
        return np.array([member[name] for member in self.members])

    def __repr__(self) -> str:
        return "\n".join(f"member {index}: {member}" for index, member in enumerate(self.members))

    def to_frame(self) -> "DataFrame":
        """A pandas table with a row for each member and epoch."""
        import pandas

        return pandas.DataFrame([{"member": n} | row for n, member in enumerate(self.members) for row in member.epochs])

    def plot(self) -> "Figure":
        """Each member's losses and validation accuracy, by epoch."""
        from functional.display.plotting import new_figure

        names = ["loss", *(name for name in ("val_loss", "val_accuracy") if self.epochs and name in self.epochs[-1])]
        figure, panels = new_figure(len(names))
        for axes, name in zip(panels, names, strict=True):
            for index, member in enumerate(self.members):
                axes.plot(member["epoch"], member[name], marker=".", label=str(index))
            axes.set(xlabel="epoch", ylabel=name)
        panels[0].legend(title="member", fontsize=8, ncols=1 + len(self.members) // 9)
        return figure


def format_figures(figures: dict[str, float]) -> str:
    """An epoch's main figures on one line; for an ensemble, their medians."""
    main = {name: value for name, value in figures.items() if name.endswith(("loss", "accuracy"))}
    return ", ".join(f"{name} {np.median(value):.4g}" for name, value in main.items())
