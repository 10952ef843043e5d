"""The arithmetic that a model runs in."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TypeVar

import jax
import jax.numpy as jnp

from functional.core.devices import beside
from functional.core.static import Static, require_choice

Tree = TypeVar("Tree")
_FLOATS = ("float32", "float64", "float16", "bfloat16")


def is_traced(*trees: object) -> bool:
    """Whether any leaf is under a JAX transformation, so that its values cannot be read."""
    return any(issubclass(kind, jax.core.Tracer) for kind in set(map(type, jax.tree.leaves(trees))))


def is_abstract(*trees: object) -> bool:
    """Whether any leaf has no values to read: it is traced, or only a shape that ``jax.eval_shape`` gave."""
    return any(isinstance(leaf, jax.core.Tracer | jax.ShapeDtypeStruct) for leaf in jax.tree.leaves(trees))


@dataclass(frozen=True)
class Numerics(Static):
    """How a model computes.

    Attributes:
        dtype: The type of the parameters and of the arithmetic.
        precision: That of matrix products on GPU and TPU: ``"highest"``, or ``None`` for JAX's faster default.
        tuned: Whether to use the tuned kernels. Forward-mode derivatives need the plain ones.
        compute: A narrower type, such as ``"bfloat16"``, for dense, convolutional and recurrent layers to compute in.
            Parameters, updates, normalisation, losses and ids stay as they are.
    """

    dtype: str = "float32"
    precision: str | None = None
    tuned: bool = True
    compute: str | None = None

    def __post_init__(self) -> None:
        object.__setattr__(self, "dtype", jnp.dtype(self.dtype).name)
        require_choice(self, "dtype", _FLOATS)
        if self.compute is not None:
            object.__setattr__(self, "compute", jnp.dtype(self.compute).name)
            require_choice(self, "compute", _FLOATS)

    @contextmanager
    def scope(self, *arguments: object) -> Iterator[None]:
        """JAX's settings for this arithmetic. Put it round your own ``jax.grad`` or ``jax.jit`` of a float64 model.

        ``arguments`` are checked: a transformation that began outside has already narrowed them to float32. The
        kernels are chosen for the device that the first of them is on.
        """
        enabled = jax.enable_x64.value
        if self.dtype == "float64" and not enabled and is_traced(arguments):
            raise ValueError("this model is float64: put `with model.numerics.scope():` round the JAX transformation")
        precision = jax.default_matmul_precision(self.precision or jax.default_matmul_precision.value)
        with jax.enable_x64(enabled or self.dtype == "float64"), precision, beside(arguments):
            yield

    def cast(self, tree: Tree) -> Tree:
        """A copy of ``tree`` on the device, with its floating-point leaves in this dtype."""

        def convert(leaf: object) -> jax.Array:
            return jnp.array(leaf, self.dtype if jnp.issubdtype(jnp.result_type(leaf), jnp.floating) else None)

        with self.scope():
            converted: Tree = jax.tree.map(convert, tree)
        return converted


def is_key(array: object) -> bool:
    """Whether this is a typed random key, which has no NumPy form. Some optax states hold one."""
    return isinstance(array, jax.Array) and jnp.issubdtype(array.dtype, jax.dtypes.prng_key)
