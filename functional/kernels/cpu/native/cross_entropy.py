"""A native softmax cross-entropy, for many classes."""

from dataclasses import dataclass

from jax import Array

from functional.activations import Softmax
from functional.kernels.cpu.native import library
from functional.kernels.cpu.native.kernel import Kernel, Tree
from functional.losses import CrossEntropy


@dataclass(frozen=True)
class SoftmaxLoss(Kernel):
    """``(z, labels) [rows, classes] -> `` each row's `CrossEntropy`."""

    constants = (1,)

    def plain(self, z: Array, labels: Array) -> Array:
        return CrossEntropy().terms(z, labels, Softmax()).sum(1)

    def forward(self, z: Array, labels: Array) -> tuple[Array, Array]:
        losses, tape = library.call("cross_entropy", (z, labels), [(len(z),), (len(z), 3)])
        return losses, tape

    def backward(self, wanted: tuple[bool, ...], arguments: Tree, tape: Tree, cotangents: Tree) -> tuple[Tree, ...]:
        return *library.call("cross_entropy_backward", (*arguments, tape, cotangents), [arguments[0].shape]), None
