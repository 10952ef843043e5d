"""How one batch is trained."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import jax
from jax import Array

from functional.core.layer import Carry
from functional.core.static import Static
from functional.data.batch import Feed
from functional.model.update import update

if TYPE_CHECKING:
    from functional.model.model import Model


class Procedure(Static):
    """The updates that one batch gives rise to."""

    def __call__(self, model: "Model", feed: Feed) -> tuple["Model", Array]:
        """The model after all of them, and the loss before each, ``[updates]``."""
        raise NotImplementedError


@dataclass(frozen=True)
class Standard(Procedure):
    """Backpropagation through the whole batch, ``repeats`` times over."""

    repeats: int = 1

    def __call__(self, model: "Model", feed: Feed) -> tuple["Model", Array]:
        return repeat_update(model, feed, None, self.repeats)[:2]


def repeat_update(model: "Model", feed: Feed, carry: Carry, repeats: int) -> tuple["Model", Array, Carry]:
    """``repeats`` updates on one feed from one recurrent state. Returns their losses and the last one's final state."""
    if repeats == 1:
        model, loss, carry = update(model, feed, carry)
        return model, loss[None], carry

    def once(model: "Model", _: None) -> tuple["Model", tuple[Array, Carry]]:
        model, loss, final = update(model, feed, carry)
        return model, (loss, final)

    model, (losses, finals) = jax.lax.scan(once, model, length=repeats)
    return model, losses, jax.tree.map(lambda states: states[-1], finals)
