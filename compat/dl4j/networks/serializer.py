"""`ModelSerializer` and `ModelGuesser`."""

import io
import os
import zipfile
from typing import Any

from compat.common.errors import ConversionError, located
from compat.common.sources import SourceFile
from compat.dl4j.conf.configuration import MultiLayerConfiguration
from compat.dl4j.data.normalizer_files import StoredNormalizer, read_normalizer, write_normalizer
from compat.dl4j.files import loading, objects
from compat.dl4j.files.archives import open_archive
from compat.dl4j.networks.networks import ComputationGraph, MultiLayerNetwork, Network
from compat.dl4j.networks.views import Pair
from compat.dl4j.schema.javalike import JavaList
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
                normalizer = read_normalizer(io.BytesIO(stream.read()))
        if normalizer.has_constant_column():  # then it matters which release wrote the zip
            return _with_normalizer(ModelGuesser.loadModelGuess(file)).second
        return normalizer

    restoreNormalizerFromInputStream = restoreNormalizerFromFile

    @staticmethod
    def addNormalizerToModel(path: str | os.PathLike[str], normalizer: Any) -> None:
        """Put ``normalizer`` into a zip, in place of any that is there. The other entries stay as they are."""
        write_normalizer(stream := io.BytesIO(), normalizer)
        _put(path, _NORMALIZER, stream.getvalue())

    @staticmethod
    def addObjectToFile(path: str | os.PathLike[str], key: str, value: object) -> None:
        """Likewise put text, or lists and maps of text, into a zip, for Java to read too."""
        _put(path, objects.FOLDER + key, objects.write_object(value))

    @staticmethod
    def listObjectsInFile(source: Any) -> JavaList[str]:
        """The keys of the objects in a zip."""
        with located((file := SourceFile.of(source)).name), open_archive(file) as archive:
            return JavaList(n.removeprefix(objects.FOLDER) for n in archive.names if n.startswith(objects.FOLDER))

    @staticmethod
    def getObjectFromFile(source: Any, key: str) -> Any:
        """An object that is text, a number, or lists and maps of those. No other is ever built."""
        keys = ModelSerializer.listObjectsInFile(file := SourceFile.of(source))
        with located(file.name), open_archive(file) as archive, located(f"the object {key!r}"):
            if key not in keys:
                raise ConversionError(f"there is none; the keys are {keys}")
            return objects.read_object(archive.read(objects.FOLDER + key))


class ModelGuesser:
    """Restores a network of either kind."""

    @staticmethod
    def loadModelGuess(source: Any) -> Network:
        return network_of(loading.load(SourceFile.of(source)))

    loadNormalizer = ModelSerializer.restoreNormalizerFromFile


def _with_normalizer(network: Network) -> Pair:
    stored = network.model.attachment(StoredNormalizer)
    return Pair(network, stored and stored.restore())


def _put(path: str | os.PathLike[str], name: str, content: bytes) -> None:
    with (
        located((file := SourceFile.of(path)).name),
        replacing(path) as target,
        open_archive(file) as archive,
        zipfile.ZipFile(target, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as copy,
    ):
        for other in (other for other in archive.names if other != name):
            copy.writestr(other, archive.read(other))
        copy.writestr(name, content)
