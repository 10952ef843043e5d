import runpy

import jax
import numpy as np
import pytest

from functional import export


def run_python(model, folder, arrays, masks, **options):
    export.to_python(model, folder / "model.py")
    rebuilt = runpy.run_path(str(folder / "model.py"))["load"]()
    assert (rebuilt.graph, rebuilt.optimizer, rebuilt.procedure) == (model.graph, model.optimizer, model.procedure)
    assert (rebuilt.numerics, rebuilt.attachments) == (model.numerics, model.attachments)
    return rebuilt.predict(arrays, mask=masks)


def run_stablehlo(model, folder, arrays, masks, **options):
    export.to_stablehlo(model, folder / "model.stablehlo", masks=bool(masks), **options)
    exported = jax.export.deserialize(bytearray((folder / "model.stablehlo").read_bytes()))
    given = [x for name in arrays for x in (arrays[name], masks.get(name)) if x is not None]
    with model.numerics.scope():
        return exported.call(*(x.astype(kind.dtype) for x, kind in zip(given, exported.in_avals, strict=True)))


def run_onnx(model, folder, arrays, masks, **options):
    pytest.importorskip("jax2onnx", reason="needs the onnx extra")
    import onnxruntime

    export.to_onnx(model, folder / "model.onnx", masks=bool(masks), **options)
    session = onnxruntime.InferenceSession(folder / "model.onnx")
    given = arrays | {f"{name}_mask": mask for name, mask in masks.items()}
    types = {"tensor(float)": "float32", "tensor(double)": "float64", "tensor(int32)": "int32"}
    return session.run(None, {port.name: given[port.name].astype(types[port.type]) for port in session.get_inputs()})


@pytest.fixture(params=[run_python, run_stablehlo, run_onnx], ids=["python", "stablehlo", "onnx"])
def check_export(request, tmp_path):
    """Exports a model in one format, runs the file on arrays by input name, and compares with the model."""

    def check(model, arrays, masks=None, **options):
        found = request.param(model, tmp_path, arrays, masks or {}, **options)
        expected = model.predict(arrays, mask=masks)
        for actual, wanted in zip(jax.tree.leaves(found), jax.tree.leaves(expected), strict=True):
            assert actual.shape == wanted.shape
            np.testing.assert_allclose(actual, wanted, rtol=1e-5, atol=1e-5)

    return check
