"""The JAX primitive that lets native code stand wherever its plain twin could.

Where native code cannot run (on another platform, over several devices, in an export) it is lowered to the twin, and
the twin gives its derivatives. The twin is traced only then.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import jax
import jax.numpy as jnp
from jax import Array
from jax.extend.core import Primitive, jaxpr_as_fun
from jax.interpreters import ad, batching, mlir

Tree = Any
"""Arrays in tuples and dicts."""
Flat = Callable[..., Sequence[Array]]


@dataclass(frozen=True, eq=False, repr=False)
class _Forms:
    """The ways of making ``results`` from a call's operands, and if it is linear in the last of them, the way back."""

    results: Sequence[jax.core.AbstractValue]
    native: Flat
    twin: Flat
    transpose: Callable[..., list[Array | None]] | None = None
    maps_twin: bool = False


def either(native: Callable[..., Tree], twin: Callable[..., Tree], *arguments: Tree, maps_twin: bool = False) -> Tree:
    """``native(*arguments)`` where that can run, and otherwise ``twin(*arguments)``.

    ``maps_twin`` gives `jax.vmap` the twin too, for work that costs less than copying each member out and back.
    """
    jaxpr, results = jax.make_jaxpr(native, return_shape=True)(*arguments)
    forms = _Forms(jaxpr.out_avals, jaxpr_as_fun(jaxpr), _flat(twin, arguments), maps_twin=maps_twin)
    return jax.tree.unflatten(jax.tree.structure(results), _call_p.bind(*jax.tree.leaves(arguments), forms=forms))


def linear(push: Callable[..., Tree], pull: Callable[..., Tree], saved: Tree, tangents: Tree, *, like: Tree) -> Tree:
    """``push(saved, tangents)``, which is shaped ``like`` that, and whose transpose is ``pull(saved, cotangents)``."""
    count = len(jax.tree.leaves(saved))
    flat_push, flat_pull = _flat(push, (saved, tangents)), _flat(pull, (saved, like))

    def transpose(cotangents: Sequence[Array], *operands: Array) -> list[Array | None]:
        pairs = zip(flat_pull(*operands[:count], *map(ad.instantiate_zeros, cotangents)), operands[count:], strict=True)
        return [*[None] * count, *(gradient if ad.is_undefined_primal(x) else None for gradient, x in pairs)]

    forms = _Forms([jax.typeof(x) for x in jax.tree.leaves(like)], flat_push, flat_push, transpose)
    return jax.tree.unflatten(jax.tree.structure(like), _call_p.bind(*jax.tree.leaves((saved, tangents)), forms=forms))


def _flat(function: Callable[..., Tree], arguments: Tree) -> Flat:
    """``function`` from leaves to leaves, in the present precision whenever it is traced."""
    structure, precision = jax.tree.structure(arguments), jax.default_matmul_precision.value

    def flat(*leaves: Array) -> Sequence[Array]:
        with jax.default_matmul_precision(precision):
            return jax.tree.leaves(function(*jax.tree.unflatten(structure, leaves)))

    return flat


def _evaluate(*arrays: Array, forms: _Forms) -> Sequence[Array]:
    devices = {device for x in arrays for device in jnp.asarray(x).devices()}
    return (forms.native if [device.platform for device in devices] == ["cpu"] else forms.twin)(*arrays)


def _lower(context: mlir.LoweringRuleContext, *operands: Any, forms: _Forms) -> Any:
    module = context.module_context
    alone = getattr(module.axis_context, "num_devices", None) == 1
    here = alone and tuple(module.platforms) == ("cpu",) and not module.lowering_parameters.for_export
    return mlir.lower_fun(forms.native if here else forms.twin, multiple_results=True)(context, *operands)


def _differentiate(primals: Sequence[Array], tangents: Sequence[Array], *, forms: _Forms) -> Tree:
    results = _call_p.bind(*primals, forms=forms)
    return results, jax.jvp(forms.twin, tuple(primals), tuple(map(ad.instantiate_zeros, tangents)))[1]


def _map(arrays: Sequence[Array], axes: Sequence[int | None], *, forms: _Forms) -> Tree:
    """The members of a `jax.vmap` take turns, each with all the threads."""
    if forms.maps_twin:
        return jax.vmap(forms.twin, tuple(axes))(*arrays), [0] * len(forms.results)

    def member(own: dict[int, Array]) -> Tree:
        return _call_p.bind(*(own.get(index, x) for index, x in enumerate(arrays)), forms=forms)

    mapped = {index: jnp.moveaxis(arrays[index], axis, 0) for index, axis in enumerate(axes) if axis is not None}
    results = jax.lax.map(member, mapped)
    return results, [0] * len(results)


_call_p = Primitive("dl4jax_native")
_call_p.multiple_results = True
_call_p.def_impl(_evaluate)
_call_p.def_abstract_eval(lambda *_, forms: forms.results)
mlir.register_lowering(_call_p, _lower)
ad.primitive_jvps[_call_p] = _differentiate
ad.primitive_transposes[_call_p] = lambda cotangents, *operands, forms: forms.transpose(cotangents, *operands)
batching.primitive_batchers[_call_p] = _map
