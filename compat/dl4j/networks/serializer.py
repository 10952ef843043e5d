"""`ModelSerializer` and `ModelGuesser`."""

import io
import os
import zipfile
from typing import Any

from compat.common.errors import located
from compat.common.sources import SourceFile
from compat.dl4j.conf.configuration import MultiLayerConfiguration
from compat.dl4j.data.normalizer_files import StoredNormalizer, read_normalizer, write_normalizer
from compat.dl4j.files import loading
from compat.dl4j.files.archives import open_archive
from compat.dl4j.networks.networks import ComputationGraph, MultiLayerNetwork, Network
from compat.dl4j.networks.views import Pair
from functional import Model
from functional.core.files import replacing

_NORMALIZER = "normalizer.bin"


def network_of(model: Model) -> Network:
    """The network round a model that was converted from DL4J."""
    is_list = isinstance(loading.configuration_of(model), MultiLayerConfiguration)
    return MultiLayerNetwork(model) if is_list else ComputationGraph(model)


class ModelSerializer:
    """Reads and writes DL4J's zips. A source is a path, bytes or a stream; a target is a path or a stream."""

    restoreMultiLayerNetwork = MultiLayerNetwork.load
    restoreComputationGraph = ComputationGraph.load

    @staticmethod
    def writeModel(network: Network | Model, target: Any, saveUpdater: bool = True, normalizer: Any = None) -> None:
        model = network if isinstance(network, Model) else network.model
        loading.save(
            model if normalizer is None else model.attach(normalizer.stored), target, updater_state=saveUpdater
        )

    @staticmethod
    def restoreMultiLayerNetworkAndNormalizer(source: object, loadUpdater: bool = True) -> Pair:
        return _with_normalizer(MultiLayerNetwork.load(source, loadUpdater))

    @staticmethod
    def restoreComputationGraphAndNormalizer(source: object, loadUpdater: bool = True) -> Pair:
        return _with_normalizer(ComputationGraph.load(source, loadUpdater))

    @staticmethod
    def restoreNormalizerFromFile(source: Any) -> Any:
        """The normaliser in a zip, or ``None``."""
        with located((file := SourceFile.of(source)).name), open_archive(file) as archive:
            if _NORMALIZER not in archive.names:
                return None
            with archive.open(_NORMALIZER) as stream:
                return read_normalizer(io.BytesIO(stream.read()))

    restoreNormalizerFromInputStream = restoreNormalizerFromFile

    @staticmethod
    def addNormalizerToModel(path: str | os.PathLike[str], normalizer: Any) -> None:
        """Put ``normalizer`` into a zip, in place of any that is there. The other entries stay as they are."""
        with (
            located((file := SourceFile.of(path)).name),
            replacing(path) as target,
            open_archive(file) as archive,
            zipfile.ZipFile(target, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as copy,
        ):
            for name in (name for name in archive.names if name != _NORMALIZER):
                with archive.open(name) as stream:
                    copy.writestr(name, stream.read())
            with copy.open(_NORMALIZER, "w") as entry:
                write_normalizer(entry, normalizer)


class ModelGuesser:
    """Restores a network of either kind."""

    @staticmethod
    def loadModelGuess(source: Any) -> Network:
        return network_of(loading.load(SourceFile.of(source)))

    loadNormalizer = ModelSerializer.restoreNormalizerFromFile


def _with_normalizer(network: Network) -> Pair:
    stored = network.model.attachment(StoredNormalizer)
    return Pair(network, stored and stored.restore())
