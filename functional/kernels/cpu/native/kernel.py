"""A function with a native forward and backward pass, and a plain twin in JAX."""

from collections.abc import Sequence
from functools import partial
from itertools import compress
from typing import ClassVar

import jax
import jax.numpy as jnp
from jax.custom_derivatives import SymbolicZero

from functional.kernels.cpu.native import library
from functional.kernels.cpu.native.primitive import Tree, either, linear

__all__ = ["Kernel", "Tree", "takes"]


def takes(*trees: Tree) -> bool:
    """Whether there are native kernels, and the arrays are float32, of fixed sizes, not empty, and on no mesh."""
    return isinstance(library.library(), library.Library) and all(
        kind.dtype == jnp.float32
        and all(isinstance(size, int) and size > 0 for size in kind.shape)
        and kind.sharding.mesh.size <= 1
        for kind in map(jax.typeof, jax.tree.leaves(trees))
    )


class Kernel:
    """A function of arrays with a native forward and backward pass. Subclasses are frozen dataclasses."""

    constants: ClassVar[tuple[int, ...]] = ()
    """The arguments for which `backward` has no gradient. If one is asked for, `plain` gives them all."""

    def plain(self, *arguments: Tree) -> Tree:
        """The results, in JAX."""
        raise NotImplementedError

    def forward(self, *arguments: Tree) -> tuple[Tree, Tree]:
        """The results, and a tape for `backward`."""
        raise NotImplementedError

    def backward(self, wanted: tuple[bool, ...], arguments: Tree, tape: Tree, cotangents: Tree) -> tuple[Tree, ...]:
        """The gradient of each argument. One that is not ``wanted`` may be ``None``."""
        raise NotImplementedError

    def __call__(self, *arguments: Tree) -> Tree:
        return _apply(self, arguments)


@partial(jax.custom_jvp, nondiff_argnums=(0,))
def _apply(kernel: Kernel, arguments: Tree) -> Tree:
    return _forward(kernel, arguments)[0]


def _forward(kernel: Kernel, arguments: Tree) -> tuple[Tree, Tree]:
    def twin(*arguments: Tree) -> tuple[Tree, Tree]:  # the plain backward pass reads no tape
        tape = jax.eval_shape(kernel.forward, *arguments)[1]
        return kernel.plain(*arguments), jax.tree.map(lambda x: jnp.full(x.shape, jnp.nan, x.dtype), tape)

    results: tuple[Tree, Tree] = either(kernel.forward, twin, *arguments)
    return results


def _linearize(kernel: Kernel, primals: tuple[Tree], tangents: tuple[Tree]) -> tuple[Tree, Tree]:
    """The tangents pass through the twin. Reverse mode never runs that, but its transpose, which is native."""
    wanted = tuple(not all(isinstance(x, SymbolicZero) for x in jax.tree.leaves(part)) for part in tangents[0])
    given = jax.tree.map(lambda x: jnp.zeros(x.shape, x.dtype) if isinstance(x, SymbolicZero) else x, tangents[0])

    def only_wanted(parts: Sequence[Tree]) -> list[Tree]:
        return list(compress(parts, wanted))

    def plain(arguments: Tree, *moving: Tree) -> Tree:
        others = iter(moving)
        return kernel.plain(*(next(others) if moves else x for x, moves in zip(arguments, wanted, strict=True)))

    def push(saved: Tree, tangents: Tree) -> Tree:
        return jax.jvp(partial(plain, saved[0]), only_wanted(saved[0]), tangents)[1]

    def pull_natively(saved: Tree, cotangents: Tree) -> Tree:
        return only_wanted(kernel.backward(wanted, saved[0], saved[1], cotangents))

    def pull_plainly(saved: Tree, cotangents: Tree) -> Tree:
        return jax.vjp(partial(plain, saved[0]), *only_wanted(saved[0]))[1](cotangents)

    results, tape = _forward(kernel, primals[0])
    saved, moving = (primals[0], tape), only_wanted(given)
    if any(wanted[index] for index in kernel.constants):
        return results, push(saved, moving)
    return results, linear(push, partial(either, pull_natively, pull_plainly), saved, moving, like=results)


_apply.defjvp(_linearize, symbolic_zeros=True)
