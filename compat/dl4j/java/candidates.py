"""Which DL4J releases a source could have been written for, and whether that matters."""

import re
import warnings
from collections.abc import Collection

from compat.common.errors import ConversionError, ConversionWarning
from compat.dl4j.conf.configuration import NetworkConfiguration
from compat.dl4j.layers.base import Layer
from compat.dl4j.lowering.models import to_graph
from compat.dl4j.parts.updaters import Nesterovs, NoOp, Sgd
from compat.dl4j.schema.releases import NEWEST, RELEASES, Release, release_of_calls

# The oldest release that has each of these, newest first.
_FIRST_WITH = {
    "1.0.0-beta7": r"org\.nd4j\.common\b|\b(RNNFormat|CNN2DFormat)\b",
    "1.0.0-beta4": r"\.(weightDecay|dataType)\s*\(|\bDataType\.|SelfAttentionLayer|CapsuleLayer",
    "1.0.0-beta3": r"org\.nd4j\.evaluation\b",
    "0.9.0": r"org\.nd4j\.linalg\.learning\.config\b|\bWorkspaceMode\b",
    "0.7.2": r"\bActivation\.[A-Z]",
}
_ONLY_SUGGESTIVE = {"pretrain(true)", "backprop(false)"}


def last_with(calls: Collection[str]) -> Release:
    """The newest release against which these calls compile."""
    return release_of_calls(set(calls) - _ONLY_SUGGESTIVE)


def rivals(conf: NetworkConfiguration, calls: Collection[str], text: str) -> list[str]:
    """The releases that ``text`` fits and that would train ``conf`` differently, oldest first, as ranges."""
    last = last_with(calls)
    # Before 1.0.0 a network gets its rate from learningRate(...), which would have shown in the calls.
    bounds = ["0.4-rc3.4" if last.flat_hyperparameters else "1.0.0-alpha"]
    bounds += [name for name, mark in _FIRST_WITH.items() if re.search(mark, text)]
    known = [each for name, each in reversed(RELEASES.items()) if "legacy" not in name and not last.precedes(name)]
    fitting = [each for each in known if not any(map(each.precedes, bounds))]
    ours = _training(conf, conf.release) if len(fitting) > 1 else None
    ranges: list[list[str]] = [[]]
    for release in fitting if ours else ():
        if _training(conf, release) != ours:
            ranges[-1].append(release.name)
        else:
            ranges.append([])
    return [" to ".join(dict.fromkeys((names[0], names[-1]))) for names in ranges if names]


def _training(conf: NetworkConfiguration, release: Release) -> object:
    """All that decides how ``release`` trains this network."""
    layers = [layer for step in conf.declared_steps() if (layer := step.vertex.held_layer)]
    assumed, conf.trainedAs = conf.trainedAs, release.name
    try:
        with warnings.catch_warnings(action="ignore", category=ConversionWarning):
            graph = to_graph(conf)
    except ConversionError:
        return None  # lowering it reports the cause
    finally:
        conf.trainedAs = assumed
    defaults = [layer.defaults(release).get("activationFn") for layer in layers if "activation" not in layer.calls]
    steps = release.iterations if conf.optimization.numIterations is None else None
    is_linear = all(map(_steps_linearly, layers))
    formulas = None if is_linear else (release.pipeline, release.first_formulas, release.honours_epsilon)
    return graph, defaults, steps, formulas, bool(conf.pretrain) and release.fit_pretrains


def _steps_linearly(layer: Layer) -> bool:
    """Whether its step is proportional to its gradient, so that it is all one when the batch size divides that."""
    return not layer.slots(NEWEST) or (
        all(isinstance(each, Sgd | Nesterovs | NoOp | None) for each in (layer.iUpdater, layer.biasUpdater))
        and not (layer.regularization or layer.regularizationBias)
        and layer.gradientNormalization in (None, "None")
        and all(map(_steps_linearly, layer.parts))
    )
