"""Figures that show once in a notebook and can be saved anywhere. Import it on use: matplotlib is slow to load."""

import io

from matplotlib.axes import Axes
from matplotlib.figure import Figure


class _InlineFigure(Figure):
    """A figure outside pyplot's registry: it needs no display and is freed like any object."""

    def _repr_png_(self) -> bytes:
        image = io.BytesIO()
        self.savefig(image, format="png")
        return image.getvalue()


def new_figure(panels: int = 1, size: tuple[float, float] = (5.0, 3.6)) -> tuple[Figure, list[Axes]]:
    """A figure with ``panels`` axes side by side, each ``size`` inches."""
    figure = _InlineFigure(figsize=(size[0] * panels, size[1]), layout="constrained")
    return figure, list(figure.subplots(1, panels, squeeze=False)[0])
