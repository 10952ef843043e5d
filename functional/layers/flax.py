"""A Flax module as a layer."""

import inspect
from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass
from typing import Any
from weakref import WeakKeyDictionary

import jax
import jax.numpy as jnp
from jax import Array

from functional.core.layer import Carry, Context, Forward, Inputs, Key, Layer, Params, derive_key
from functional.core.signals import Signal, Spec

_TRIAL_SIZE = 32  # for the free axes of the input that a Linen module is initialised with
# The arguments by which a module's __call__ may ask for the mode, with their values in training.
_MODES = {"train": True, "training": True, "is_training": True, "deterministic": False, "use_running_average": False}
# The input features that each module-making function has been called with, which saving it needs to know.
_BUILT_FOR: WeakKeyDictionary[Callable[..., object], set[tuple[int, ...]]] = WeakKeyDictionary()


@dataclass(frozen=True, eq=False)
class Prebuilt:
    """Stands for a function that a file could not hold, by the NNX ``modules`` that it made for some input features."""

    modules: dict[tuple[int, ...], object]

    def __call__(self, *inputs: Spec) -> object:
        for features, module in self.modules.items():
            if features == tuple(x.shape[-1] for x in inputs[: len(features)]):
                return module
        raise ValueError(f"its module was saved for the features {list(self.modules)}: load with like= for others")


def prebuilt(make: Any) -> Prebuilt | None:
    """What ``make`` makes for the layers that have used it, if any has."""
    from flax import nnx

    sizes = sorted(next((sizes for known, sizes in _BUILT_FOR.items() if known is make), ()))
    return Prebuilt({features: make(*features, rngs=nnx.Rngs(0)) for features in sizes}) if sizes else None


@dataclass(frozen=True)
class FlaxLayer(Layer):
    """Runs a Flax module on channels-last arrays, one for each input: ``[batch, ...] -> [batch, ...]``.

    Its parameters become the node's, under their paths, such as ``"linear/kernel"``. Its other variables become
    running statistics. The model decides its mode and gives it its random keys.

    >>> from flax import linen
    >>> FlaxLayer(linen.Dense(1))({"kernel": jnp.ones((2, 1)), "bias": jnp.ones(1)}, [[2.0, 3.0]]).tolist()
    [[6.0]]

    Attributes:
        module: An NNX module, whose present values are the first ones and which is never changed; a function or class
            that makes one, called as ``module(*input_features, rngs=rngs)``; or a Linen module.
        ids: Whether a Linen module reads integers.
        mask_argument: The keyword under which the module takes the first input's mask ``[batch, time]``. Without it,
            a module that mixes time steps also reads the padding.
    """

    module: Any
    _: KW_ONLY
    ids: bool = False
    mask_argument: str | None = None

    streamable = False

    def __post_init__(self) -> None:
        if not callable(self.module):
            raise TypeError(f"FlaxLayer takes a Flax module, or a function that makes one, not {self.module!r}")

    def init(self, key: Key, *inputs: Spec) -> Params:
        return self._fresh(key, inputs)[0]

    def init_statistics(self, *inputs: Spec) -> Params:
        return self._fresh(jax.random.PRNGKey(0), inputs)[1]

    def forward(self, params: Params, statistics: Params, carry: Carry, inputs: Inputs, context: Context) -> Forward:
        arrays, mask = [x.value for x in inputs], inputs[0].mask
        keywords = {self.mask_argument: mask} if self.mask_argument else {}
        y, moved = (self._run_linen if self._is_linen else self._run_nnx)(params, statistics, arrays, keywords, context)
        if not isinstance(y, jax.Array):
            raise TypeError(f"the Flax module must return one array, not a {type(y).__name__}")
        if mask is not None and y.shape[:-1][: mask.ndim] != mask.shape:
            if y.ndim > mask.ndim:
                raise ValueError("the Flax module changes the length of a masked sequence, so the mask no longer fits")
            mask = None
        return Signal(y, mask), jax.lax.stop_gradient(moved) if context.training else statistics, carry

    @property
    def _is_linen(self) -> bool:
        from flax import linen

        return isinstance(self.module, linen.Module)

    def _fresh(self, key: Key, inputs: tuple[Spec, ...]) -> tuple[Params, Params]:
        from flax import nnx
        from flax.traverse_util import flatten_dict

        if not self._is_linen:
            module, stored = self._build(key, inputs), nnx.Not(nnx.Any(nnx.Param, nnx.RngState))
            return _arrays(nnx.state(module, nnx.Param)), _arrays(nnx.state(module, stored))
        shapes = [x.shape if self.ids else (*x.shape[:-1], x.features) for x in inputs]
        examples = [jnp.zeros([size or _TRIAL_SIZE for size in shape], int if self.ids else float) for shape in shapes]
        keywords = _mode(self.module, training=False) | ({self.mask_argument: None} if self.mask_argument else {})
        variables = dict(self.module.init(key, *examples, **keywords))
        return dict(flatten_dict(variables.pop("params", {}), sep="/")), dict(flatten_dict(variables, sep="/"))

    def _build(self, key: Key, inputs: tuple[Spec, ...]) -> Any:
        from flax import nnx

        if isinstance(self.module, nnx.Module):
            return self.module
        if isinstance(self.module, Prebuilt):
            return self.module(*inputs)
        parameters = inspect.signature(self.module).parameters.values()
        required = sum(each.name != "rngs" and each.default is each.empty for each in parameters)
        features = tuple(x.features for x in inputs[:required])
        _BUILT_FOR.setdefault(self.module, set()).add(features)
        return self.module(*features, rngs=nnx.Rngs(_typed(key)))

    def _run_nnx(
        self, params: Params, statistics: Params, arrays: list[Array], keywords: dict[str, Any], context: Context
    ) -> tuple[Any, Params]:
        from flax import nnx

        definition, state = nnx.split(self._build(context.key, tuple(Spec(x.shape) for x in arrays)))
        stored = params | statistics

        def present(path: tuple[object, ...], leaf: object) -> Any:
            if isinstance(leaf, nnx.RngState):
                value = _reseeded(leaf[...], derive_key(context.key, _name(path)))
            else:
                value = jnp.asarray(stored[_name(path)])
            return leaf.replace(value) if isinstance(leaf, nnx.Variable) else value

        module = nnx.merge(definition, nnx.map_state(present, state))
        (module.train if context.training else module.eval)()
        if "rngs" in inspect.signature(module.__call__).parameters:
            keywords = keywords | {"rngs": nnx.Rngs(_typed(context.key))}
        y = module(*arrays, **_mode(module, context.training), **keywords)
        moved = _arrays(nnx.state(module))
        return y, {name: moved[name] for name in statistics}

    def _run_linen(
        self, params: Params, statistics: Params, arrays: list[Array], keywords: dict[str, Any], context: Context
    ) -> tuple[object, Params]:
        from flax.traverse_util import flatten_dict, unflatten_dict

        others = unflatten_dict(statistics, sep="/")
        y, moved = self.module.apply(
            {"params": unflatten_dict(params, sep="/"), **others},
            *arrays,
            rngs={"params": context.key},  # Linen draws every stream that it is not given from this one
            mutable=list(others),
            **_mode(self.module, context.training),
            **keywords,
        )
        return y, dict(flatten_dict(moved, sep="/"))


def _mode(module: Callable[..., object], training: bool) -> dict[str, bool]:
    """A Linen module that fixes an argument as an attribute may not be given it as well."""
    from flax import linen

    names = _MODES.keys() & inspect.signature(module.__call__).parameters.keys()  # type: ignore[operator]
    fixed = {name for name in names if isinstance(module, linen.Module) and getattr(module, name, None) is not None}
    return {name: _MODES[name] == training for name in names - fixed}


def _arrays(state: Any) -> Params:
    from flax import nnx

    leaves = nnx.to_flat_state(state)
    return {_name(path): leaf.get_value() if isinstance(leaf, nnx.Variable) else leaf for path, leaf in leaves}


def _name(path: tuple[object, ...]) -> str:
    return "/".join(map(str, path))


def _typed(key: Key) -> Key:
    return key if jnp.issubdtype(key.dtype, jax.dtypes.prng_key) else jax.random.wrap_key_data(key)


def _reseeded(value: Array, key: Key) -> Array:
    """Fresh keys in place of a stream's own, and 0 in place of its count."""
    is_key = jnp.issubdtype(value.dtype, jax.dtypes.prng_key)
    return jax.random.split(_typed(key), value.shape) if is_key else jnp.zeros_like(value)
