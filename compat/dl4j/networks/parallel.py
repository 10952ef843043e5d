"""`ParallelWrapper`."""

from collections.abc import Callable
from typing import Any, Self

import jax

import functional
from compat.dl4j.networks.arguments import batches
from compat.dl4j.networks.networks import Network
from functional.data.preparation import ScaledOutside

_WITHOUT_MEANING = (
    "prefetchBuffer averagingFrequency averageUpdaters reportScoreAfterAveraging trainingMode workspaceMode "
    "useLegacyAveraging useMQ thresholdAlgorithm residualPostProcessor temporaryMemory"
)


class ParallelWrapper:
    """Splits each batch over up to ``workers`` devices. The numbers are those of the network's own ``fit``.

    DL4J gives each worker a batch of its own and averages now and then; its settings for that have no meaning here.
    """

    class TrainingMode:
        """Accepted, and without meaning here."""

        AVERAGING, SHARED_GRADIENTS, CUSTOM = "AVERAGING", "SHARED_GRADIENTS", "CUSTOM"

    class Builder:
        """Takes the network, and ``workers``."""

        def __init__(self, network: Network) -> None:
            self._network, self._workers = network, jax.device_count()

        def workers(self, count: int) -> Self:
            if count < 1:
                raise ValueError(f"there must be at least one worker, not {count}")
            self._workers = count
            return self

        def __getattr__(self, name: str) -> Callable[..., Self]:
            if name not in _WITHOUT_MEANING.split():
                raise AttributeError(f"ParallelWrapper.Builder has no method {name!r}")
            return lambda *arguments: self

        def build(self) -> "ParallelWrapper":
            return ParallelWrapper(self._network, self._workers)

    def __init__(self, network: Network, workers: int) -> None:
        self._network, self._mesh = network, functional.device_mesh(min(workers, jax.device_count()))

    def fit(self, data: Any) -> None:
        """One epoch. The listeners hear of its updates when it has ended."""
        network = self._network
        network._tell("onEpochStart")
        model = network.model
        trained, history = functional.fit(
            model.attach(ScaledOutside()), map(network._named, batches(data)), mesh=self._mesh, progress=False
        )
        with model.numerics.scope():
            trained = jax.device_put(trained, jax.local_devices()[0])
        network._finish(
            model, trained.replace(epoch=model.epoch, attachments=model.attachments), history.loss, model.step
        )
        if history.interrupted:
            raise KeyboardInterrupt
        network._tell("onEpochEnd")
        network.incrementEpochCount()

    def setListeners(self, *listeners: object) -> None:
        self._network.setListeners(*listeners)

    def shutdown(self) -> None:
        """There is nothing to shut down."""

    close = shutdown
