"""Checks that every export of the checkpoint `run` predicts what the checkpoint does. `.ci/wheel` writes them."""

import runpy
from pathlib import Path

import jax
import numpy as np
import onnxruntime
from sklearn.datasets import load_digits

import compat
import functional

assert "site-packages" in functional.__file__, "this is meant for the installed wheel"
x, y = load_digits(return_X_y=True)
x = (x / 16).astype("float32")
model = functional.load("run")
expected = model.predict(x)
assert (expected.argmax(1) == y).mean() > 0.95

session, module = onnxruntime.InferenceSession("digits.onnx"), functional.export.as_flax(model)
module.eval()
predictions = {
    "Python": runpy.run_path("digits.py")["load"]().predict(x),
    "ONNX": session.run(None, {session.get_inputs()[0].name: x})[0],
    "StableHLO": jax.export.deserialize(bytearray(Path("digits.stablehlo").read_bytes())).call(x),
    "DL4J": compat.load("digits.zip").predict(x),
    "Flax": module(x),
}
for name, found in predictions.items():
    np.testing.assert_allclose(found, expected, atol=1e-5, err_msg=name)
    print(name, "agrees")
