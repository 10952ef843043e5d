"""``paddle.v2.trainer``: the released `SGD`, and the `SGDTrainer` of February 2017 that came before it."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any

import jax

from compat.common.errors import warn
from compat.paddle.lowering.feeding import Feeding
from compat.paddle.lowering.models import Lowered, build_optimizer, lower
from compat.paddle.lowering.storage import averaged, parameters_of
from compat.paddle.schema.data_types import InputType
from compat.paddle.schema.declaration import Layers
from compat.paddle.schema.draft import current
from compat.paddle.schema.network import Network
from compat.paddle.update_rules.captured_values import Surroundings
from compat.paddle.update_rules.optimizer import InPlaceRule, count_states
from compat.paddle.update_rules.tracing import UntraceableError
from compat.paddle.v2 import event
from compat.paddle.v2.machine import Machine
from compat.paddle.v2.minibatch import Reader, batch
from compat.paddle.v2.optimizer import Optimizer
from compat.paddle.v2.parameters import Parameters, seed
from compat.paddle.v2.topology import Topology, network_of
from functional import Model, optimizers

__all__ = ["SGD", "CompleteTrainOneBatch", "SGDTrainer"]

Handler = Callable[[Any], object] | None

_RETRACES = 8  # a rule whose constants change more often than this is cheaper to call back than to compile again


def _lowered(network: Network, optimizer: object) -> Lowered:
    """``network``, with an optimiser's momentum and L2 wherever a parameter's own is 0."""
    defaults = optimizer.settings.defaults if isinstance(optimizer, Optimizer) else {}
    filled = (replace(p, **{k: v for k, v in defaults.items() if not getattr(p, k)}) for p in network.parameters)  # type: ignore[arg-type]
    return lower(replace(network, parameters=tuple(filled)))


def _machine(lowered: Lowered, parameters: Parameters, optimizer: optimizers.Optimizer, devices: int) -> Machine:
    values = parameters.values_for(slot.parameter for slot in lowered.origin.slots)
    return Machine(lowered, lowered.model(values, optimizer, seed()), devices)


def _one_pass(reader: Reader) -> Iterable[Any]:
    if not callable(reader):
        raise TypeError(f"a reader is a function that returns an iterable, not a {type(reader).__name__}")
    return reader()


class SGD:
    """Trains ``parameters`` to lower ``cost``. The evaluators of ``extra_layers`` are reported too.

    ``init(trainer_count=n)`` shares each batch among as many of ``n`` devices as there are.
    """

    def __init__(
        self,
        cost: Layers,
        parameters: Parameters,
        update_equation: Optimizer,
        extra_layers: Layers | None = None,
        is_local: bool = True,
        pserver_spec: object = None,
        use_etcd: bool = True,
    ) -> None:
        if not isinstance(parameters, Parameters) or not isinstance(update_equation, Optimizer):
            raise TypeError("SGD takes the result of parameters.create(), and an optimiser of paddle.optimizer")
        if not is_local:
            warn("is_local=False is ignored: there are no parameter servers, and this process trains by itself")
        network = Topology(cost, extra_layers).proto()
        lowered = _lowered(network, update_equation)
        optimizer = build_optimizer(update_equation.settings, lowered.origin, clips=True)
        parameters.complete(network)
        self._parameters = parameters
        self._machine = _machine(lowered, parameters, optimizer, int(current().flags.get("trainer_count", 1)))
        parameters.follow(self._machine)

    @property
    def model(self) -> Model:
        """A copy of the `functional.Model` as it is now."""
        self._parameters.follow(self._machine)
        copy: Model = jax.tree.map(jax.numpy.copy, self._machine.model)
        return copy

    def train(
        self, reader: Reader, num_passes: int = 1, event_handler: Handler = None, feeding: Feeding = None
    ) -> None:
        """Train on the batches of ``reader``. ``feeding`` gives each data layer's place in a sample.

        As in Paddle, each call starts the schedule, Adam's count and the averaging again, and keeps the accumulators.
        """
        machine, parameters, tell = self._machine, self._parameters, event_handler or (lambda event: None)
        parameters.follow(machine)
        machine.restart()
        current().on_model(machine.model)
        for pass_id in range(num_passes):
            tell(event.BeginPass(pass_id))
            tallies = []
            for batch_id, samples in enumerate(_one_pass(reader)):
                tell(event.BeginIteration(pass_id, batch_id))
                parameters.follow(machine)
                data = parameters.batch = machine.read(samples, feeding)
                machine.attend_to(data)
                tell(event.EndForwardBackward(pass_id, batch_id, machine))
                parameters.batch = None
                parameters.follow(machine)
                cost, tally = machine.train(data, watched=event_handler is not None)
                tallies.append(tally)
                tell(event.EndIteration(pass_id, batch_id, cost, machine.metrics([tally]), machine))
            machine.end_pass()
            tell(event.EndPass(pass_id, machine.metrics(tallies), machine))

    def test(self, reader: Reader, feeding: Feeding = None) -> event.TestResult:
        """The cost per sample and the metrics on the batches of ``reader``."""
        machine, total, count, tallies = self._machine, 0.0, 0, []
        self._parameters.follow(machine)
        for samples in _one_pass(reader):
            cost, tally = machine.test(machine.read(samples, feeding))
            total, count = total + cost * len(samples), count + len(samples)
            tallies.append(tally)
        if not count:
            raise ValueError("the reader gives no samples to test")
        return event.TestResult(total / count, machine.metrics(tallies))

    def save_parameter_to_tar(self, f: object) -> None:
        """Write the parameters to the stream ``f``: the averaged ones, if the optimiser has a ``ModelAverage``."""
        self._parameters.follow(self._machine)
        self._parameters.to_tar(f, parameters_of(averaged(self._machine.model)))


@dataclass
class CompleteTrainOneBatch:
    """The one event of `SGDTrainer`. ``cost`` is per sample, from before the update."""

    pass_id: int
    batch_id: int
    cost: float
    parameters: Parameters

    @property
    def paramters(self) -> Parameters:
        """The first spelling of ``parameters``."""
        return self.parameters


class SGDTrainer:
    """Trains with an optimiser, or with ``update_equation(value, gradient, *states)``, which writes in place."""

    def __init__(self, update_equation: Optimizer | Callable[..., object]) -> None:
        if not isinstance(update_equation, Optimizer):
            count_states(update_equation)
        self._equation = update_equation

    def train(
        self,
        train_data_reader: Reader,
        topology: object,
        parameters: Parameters,
        num_passes: int = 1,
        test_data_reader: Reader | None = None,
        event_handler: Handler = None,
        batch_size: int = 32,
        data_types: Mapping[str, InputType] | Iterable[tuple[str, InputType]] | None = None,
    ) -> None:
        """Train on the samples of ``train_data_reader``, in its order. The trained values go back to ``parameters``."""
        network = network_of(topology)
        types = {**network.input_types, **dict(data_types or {})}
        if missing := [name for name in network.input_layer_names if name not in types]:
            raise ValueError(f"data_types must cover every input, but lacks {missing}")
        if test_data_reader is not None:
            warn("test_data_reader is not read; Paddle's early trainer did not read it either")
        lowered = _lowered(replace(network, input_types=types, evaluators=()), self._equation)
        machine, retraces = _machine(lowered, parameters, self._optimizer(lowered), 1), 0
        current().on_model(machine.model)
        try:
            for pass_id in range(num_passes):
                for batch_id, samples in enumerate(batch(train_data_reader, batch_size)()):
                    parameters.follow(machine)
                    retraces += _follow_rule(machine, retraces)
                    cost, _ = machine.train(machine.read(samples, None))
                    if event_handler is not None:
                        event_handler(CompleteTrainOneBatch(pass_id, batch_id, cost, parameters))
                machine.end_pass()
        finally:
            if not any(leaf.is_deleted() for leaf in jax.tree.leaves(machine.model.params)):
                parameters.follow(None)

    def _optimizer(self, lowered: Lowered) -> optimizers.Optimizer:
        if isinstance(self._equation, Optimizer):
            return build_optimizer(self._equation.settings, lowered.origin, clips=False)
        if not (accumulates := current().bug_compatible):
            warn("update_equation gets each batch's own gradient. Paddle never reset it: bug_compatible replays that")
        slots = tuple(slot for slot in lowered.origin.slots if not slot.parameter.is_static)
        return InPlaceRule(self._equation, slots, accumulates).traced_if_faithful()


def _follow_rule(machine: Machine, retraces: int) -> bool:
    """Trace the rule again if the script has changed something that it reads, such as a learning rate."""
    rule = machine.model.optimizer
    if not isinstance(rule, InPlaceRule) or rule.fingerprint is None:
        return False
    try:
        if Surroundings(rule.function).fingerprint == rule.fingerprint:
            return False
        rule = rule.traced_if_faithful() if retraces < _RETRACES else rule.called_back("what it reads keeps changing")
    except UntraceableError as error:
        rule = rule.called_back(str(error))
    machine.model = machine.model.replace(optimizer=rule)
    return True
