"""``paddle.v2.plot``: cost curves."""

import os
import sys

__all__ = ["Ploter"]


class Ploter:
    """One curve for each of ``titles``. The spelling is Paddle's."""

    def __init__(self, *titles: str) -> None:
        self._curves: dict[str, list[tuple[float, float]]] = {title: [] for title in titles}

    def append(self, title: str, step: float, value: float) -> None:
        """Add a point to a curve."""
        self._curves[title].append((step, value))

    def reset(self) -> None:
        """Forget all points."""
        self._curves = {title: [] for title in self._curves}

    def plot(self, path: str | None = None) -> None:
        """Draw the curves into the file ``path``, or else in the notebook if there is one."""
        if os.environ.get("DISABLE_PLOT") == "True" or (path is None and "ipykernel" not in sys.modules):
            return
        from matplotlib.figure import Figure

        figure = Figure()
        axes = figure.subplots()
        for title, points in self._curves.items():
            axes.plot([step for step, _ in points], [value for _, value in points], label=title)
        axes.legend()
        if path is not None:
            figure.savefig(path)
            return
        import io

        figure.savefig(image := io.BytesIO(), format="png")
        display = sys.modules["IPython.display"]
        display.clear_output(wait=True)
        display.display(display.Image(image.getvalue()))
