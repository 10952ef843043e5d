"""What lets a native kernel stand wherever its plain twin could.

The call is a JAX primitive that knows the twin. Where native code cannot run (on another platform, over several
devices, in an export) it is lowered to the twin, and the twin gives its derivatives beyond the first.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, ClassVar

import jax
import jax.numpy as jnp
from jax import Array
from jax.custom_derivatives import CustomVJPPrimal, SymbolicZero, custom_vjp_primal_tree_values
from jax.extend.core import ClosedJaxpr, Primitive, jaxpr_as_fun
from jax.interpreters import ad, batching, mlir

from functional.kernels.cpu.native import library

Tree = Any
"""Arrays in tuples and dicts."""
Twin = Callable[..., list[Array]]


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


@jax.tree_util.register_static
@dataclass(frozen=True)
class _Wanted:
    arguments: tuple[bool, ...]


@partial(jax.custom_vjp, nondiff_argnums=(0,))
def _apply(kernel: Kernel, arguments: Tree) -> Tree:
    return _forward(kernel, arguments)[0]


def _forward(kernel: Kernel, arguments: Tree) -> tuple[Tree, Tree]:
    def twin(*arguments: Tree) -> tuple[Tree, Tree]:  # the plain backward pass reads no tape
        tape = jax.eval_shape(kernel.forward, *arguments)[1]
        return kernel.plain(*arguments), jax.tree.map(lambda x: jnp.full(x.shape, jnp.nan, x.dtype), tape)

    results: tuple[Tree, Tree] = _either(kernel.forward, twin, *arguments)
    return results


def _record(kernel: Kernel, primals: tuple[CustomVJPPrimal, ...]) -> tuple[Tree, Tree]:
    wanted = tuple(any(leaf.perturbed for leaf in jax.tree.leaves(primal)) for primal in primals)
    arguments = custom_vjp_primal_tree_values(primals)
    results, tape = _forward(kernel, arguments)
    return results, (_Wanted(wanted), arguments, tape)


def _pull_back(kernel: Kernel, saved: tuple[_Wanted, Tree, Tree], cotangents: Tree) -> tuple[Tree]:
    wanted, arguments, tape = saved[0].arguments, *saved[1:]
    cotangents = jax.tree.map(lambda x: jnp.zeros(x.shape, x.dtype) if isinstance(x, SymbolicZero) else x, cotangents)

    def only_wanted(gradients: Sequence[Tree]) -> tuple[Tree, ...]:
        return tuple(gradient if wants else None for gradient, wants in zip(gradients, wanted, strict=True))

    def native(*operands: Tree) -> Tree:
        return only_wanted(kernel.backward(wanted, *operands))

    def twin(arguments: Tree, tape: Tree, cotangents: Tree) -> Tree:
        return only_wanted(jax.vjp(kernel.plain, *arguments)[1](cotangents))

    if any(wanted[index] for index in kernel.constants):
        return (twin(arguments, tape, cotangents),)
    return (_either(native, twin, arguments, tape, cotangents),)


_apply.defvjp(_record, _pull_back, symbolic_zeros=True)


def _either(native: Callable[..., Tree], twin: Callable[..., Tree], *arguments: Tree) -> Tree:
    """``native(*arguments)`` where that can run, and otherwise ``twin(*arguments)``, which is traced only then."""
    leaves, structure = jax.tree.flatten(arguments)
    jaxpr, results = jax.make_jaxpr(native, return_shape=True)(*arguments)
    precision = jax.default_matmul_precision.value

    def flat_twin(*leaves: Array) -> list[Array]:
        with jax.default_matmul_precision(precision):
            return jax.tree.leaves(twin(*jax.tree.unflatten(structure, leaves)))

    return jax.tree.unflatten(jax.tree.structure(results), _native_p.bind(*leaves, native=jaxpr, twin=flat_twin))


def _evaluate(*arrays: Array, native: ClosedJaxpr, twin: Twin) -> Sequence[Array]:
    devices = {device for x in arrays for device in jnp.asarray(x).devices()}
    return (jaxpr_as_fun(native) if [device.platform for device in devices] == ["cpu"] else twin)(*arrays)


def _lower(context: mlir.LoweringRuleContext, *operands: Any, native: ClosedJaxpr, twin: Twin) -> Any:
    module = context.module_context
    alone = getattr(module.axis_context, "num_devices", None) == 1
    here = alone and tuple(module.platforms) == ("cpu",) and not module.lowering_parameters.for_export
    return mlir.lower_fun(jaxpr_as_fun(native) if here else twin, multiple_results=True)(context, *operands)


def _differentiate(primals: Sequence[Array], tangents: Sequence[Any], *, native: ClosedJaxpr, twin: Twin) -> Any:
    results = _native_p.bind(*primals, native=native, twin=twin)
    return results, jax.jvp(twin, tuple(primals), tuple(map(ad.instantiate_zeros, tangents)))[1]


def _map(arrays: Sequence[Array], axes: Sequence[int | None], **forms: Any) -> Any:
    """The members of a `jax.vmap` take turns, each with all the threads."""

    def member(own: dict[int, Array]) -> Any:
        return _native_p.bind(*(own.get(index, x) for index, x in enumerate(arrays)), **forms)

    mapped = {index: jnp.moveaxis(arrays[index], axis, 0) for index, axis in enumerate(axes) if axis is not None}
    results = jax.lax.map(member, mapped)
    return results, [0] * len(results)


_native_p = Primitive("dl4jax_native")
_native_p.multiple_results = True
_native_p.def_impl(_evaluate)
_native_p.def_abstract_eval(lambda *_, native, twin: native.out_avals)
mlir.register_lowering(_native_p, _lower)
ad.primitive_jvps[_native_p] = _differentiate
batching.primitive_batchers[_native_p] = _map
