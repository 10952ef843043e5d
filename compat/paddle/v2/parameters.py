"""``paddle.v2.parameters``: a network's values by name."""

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from compat.common.errors import ConversionError, located, warn
from compat.common.sources import SourceFile
from compat.paddle.files import parameter_files
from compat.paddle.lowering.models import initial_value
from compat.paddle.lowering.storage import Slot, Values, origin_of, read_slot, shaped, with_parameters
from compat.paddle.python2.runtime import binary
from compat.paddle.schema.draft import current
from compat.paddle.schema.network import Network, Parameter
from compat.paddle.v2.machine import Data, Machine
from compat.paddle.v2.topology import network_of

__all__ = ["ParameterFlag", "Parameters", "create"]

Array = np.ndarray


class ParameterFlag:
    """What an early script said that it would do with an array. Every array can be read and written."""

    READ_ONLY, WRITE_ONLY, READ_WRITE = 1, 2, 3


def create(*layers: object) -> "Parameters":
    """The parameters that some layers, or the networks of ``parse_network_config``, depend on, newly drawn."""
    parameters = Parameters()
    for network in map(network_of, layers):
        for parameter in network.parameters:
            if parameter.name not in parameters:
                parameters.declare(parameter, initial_value(network, parameter, seed()))
    return parameters


def seed() -> int:
    """The seed that ``init`` was given."""
    return int(current().flags.get("seed", 0))


class Parameters:
    """Values by Paddle's names. Once a trainer has them, they follow its training."""

    def __init__(self) -> None:
        self._declared: dict[str, Parameter] = {}
        self._arrays: Values = {}
        self._machine: Machine | None = None
        self._slots: dict[str, Slot] = {}
        self._lent: set[str] = set()
        self.batch: Data | None = None

    def keys(self) -> list[str]:
        """The names."""
        return list(self._declared)

    names = get_names = keys

    def __iter__(self) -> Iterator[str]:
        return iter(self._declared)

    def __len__(self) -> int:
        return len(self._declared)

    def __contains__(self, name: object) -> bool:
        return name in self._declared

    has_key = __contains__

    def get_shape(self, name: str) -> tuple[int, ...]:
        """The declared shape, or ``(1, size)`` if there is none."""
        return self._declaration(name).shape

    def get(self, name: str) -> Array:
        """The values. As in Paddle, they are a flat copy once a trainer has them."""
        return self.current(name).flatten() if name in self._slots else self.current(name)

    def set(self, name: str, value: Any) -> None:
        """Replace the values, which must be flat or in the declared shape."""
        values = shaped(self._declaration(name), value)
        self._arrays[name][...] = values
        self._send([name])

    __getitem__, __setitem__ = get, set

    def get_parameter(self, name: str, flag: int = ParameterFlag.READ_WRITE) -> Array:
        """An early script's view: always the same writable array, in the declared shape and up to date."""
        array = self.current(name)
        self._lent |= {name} & self._slots.keys()
        return array

    def get_grad(self, name: str) -> Array:
        """The gradient summed over the batch, flat. It can be read in the ``EndForwardBackward`` event."""
        if self._machine is None or self.batch is None:
            raise ValueError("a gradient can be read only while an EndForwardBackward event is being handled")
        return read_slot(self._machine.gradients(self.batch), self._slots[self._declaration(name).name]).ravel()

    def to_tar(self, f: Any, replaced: Values | None = None) -> None:
        """Write a tar to the stream ``f``, with the values ``replaced`` in place of some."""
        values = {name: self.current(name) for name in self} | (replaced or {})
        parameter_files.write_tar(binary(f), self._declared.values(), values)
        f.flush()

    @staticmethod
    def from_tar(f: object) -> "Parameters":
        """The parameters in the stream ``f``, which holds a tar or a gzipped one."""
        parameters, name = Parameters(), str(getattr(f, "name", "the tar"))
        with located(name):
            try:
                data = SourceFile.of(binary(f)).read()
            except (OSError, EOFError) as error:
                raise ConversionError(f"it cannot be read: {error}") from error
            for name, (declared, values) in parameter_files.read_tar(data).items():
                parameters.declare(declared or Parameter(name=name, size=values.size), values)
        return parameters

    def init_from_tar(self, f: object, exclude_params: Iterable[str] = ()) -> None:
        """Take the values of those parameters in a tar that are also here."""
        other, excluded = Parameters.from_tar(f), set(exclude_params)
        common = [name for name in other if name in self and name not in excluded]
        if not common:
            warn(f"init_from_tar changes nothing: the tar holds {other.keys()[:4]}, and the network {self.keys()[:4]}")
        for name, values in other.values_for(self._declared[name] for name in common).items():
            self.set(name, values)

    def serialize(self, name: str, f: object) -> None:
        """Write one parameter file to the stream ``f``."""
        binary(f).write(parameter_files.encode(self.current(name)))

    def deserialize(self, name: str, f: object) -> None:
        """Read one parameter file from the stream ``f``."""
        with located(f"parameter file {name!r}"):
            self.set(name, parameter_files.decode(binary(f).read()))

    def declare(self, parameter: Parameter, values: object) -> None:
        """Add a parameter."""
        self._declared[parameter.name] = parameter
        self._arrays[parameter.name] = np.array(shaped(parameter, values), "float32", order="C")

    def current(self, name: str) -> Array:
        """The array of ``name``, after fetching what training has made of it."""
        array = self._arrays[self._declaration(name).name]
        if self._machine is not None and name in self._slots and name not in self._lent:
            array[...] = read_slot(self._machine.model, self._slots[name]).reshape(array.shape)
        return array

    def values_for(self, wanted: Iterable[Parameter]) -> Values:
        """The values of a network's parameters, in the shapes that it declares."""
        return {p.name: parameter_files.fitted(p, self._declaration(p.name), self.current(p.name)) for p in wanted}

    def complete(self, network: Network) -> None:
        """Draw the parameters of ``network`` that are not here, as Paddle's trainer does."""
        if missing := [parameter for parameter in network.parameters if parameter.name not in self]:
            warn(f"the parameters {[p.name for p in missing]} are not among those given, so they start at random")
        for parameter in missing:
            self.declare(parameter, initial_value(network, parameter, seed()))

    def follow(self, machine: Machine | None) -> None:
        """Give ``machine`` the present values, and read them from it from now on. ``None`` ends that."""
        if machine is not self._machine:
            for name in self._slots:
                self.current(name)
            self._machine = machine
            self._slots = {} if machine is None else {s.parameter.name: s for s in origin_of(machine.model).slots}
            self._lent = set(self._slots)
        if self._lent:
            self._send(self._lent)  # the script may have written to them
            self._lent = set()

    def _send(self, names: Iterable[str]) -> None:
        if self._machine is not None:
            values = {name: self._arrays[name].ravel() for name in names if name in self._slots}
            self._machine.model = with_parameters(self._machine.model, values)

    def _declaration(self, name: str) -> Parameter:
        if name not in self._declared:
            hint = ". Automatic names count on when a network is built again" if name.startswith("___") else ""
            raise ConversionError(f"there is no parameter {name!r}; there are {self.keys()[:20]}{hint}")
        return self._declared[name]
