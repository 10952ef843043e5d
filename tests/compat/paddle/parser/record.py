"""Records what Paddle 0.11's own parser declares for `networks.py`, and one model that its tool merged.

Run it with Python 2.7, numpy and protobuf 3.17, with Paddle's `python` folder on the path and `proto/*.proto` compiled
into `paddle/proto`. Paddle's native half is not needed.
"""

import base64
import gzip
import json
import os
import sys
import tempfile
import types

HERE = os.path.dirname(os.path.abspath(__file__))
PARAMETER_FIELDS = (
    "size", "learning_rate", "momentum", "decay_rate", "initial_mean", "initial_std", "initial_strategy", "is_static",
)  # fmt: skip


def import_paddle():
    for name in (
        "requests",
        "rarfile",
        "scipy",
        "scipy.io",
        "PIL",
        "nltk",
        "nltk.corpus",
        "py_paddle",
        "py_paddle.swig_paddle",
    ):
        sys.modules[name] = module = types.ModuleType(name)
        module.OptimizationConfig = module.DataProviderConverter = module.movie_reviews = module.Image = module.io = (
            object
        )
    sys.modules["py_paddle"].swig_paddle, module.PARAMETER_VALUE = module, 0
    import paddle.v2

    return paddle.v2


def declaration(paddle, network):
    model = paddle.topology.Topology(network(paddle)).proto()
    parameters = {}
    for each in model.parameters:
        parameters[each.name] = {field: getattr(each, field) for field in PARAMETER_FIELDS}
        parameters[each.name]["dims"] = list(each.dims)
    layers = {each.name: [each.type, each.size, each.active_type] for each in model.layers}
    return {"layers": layers, "parameters": parameters, "binary": base64.b64encode(model.SerializeToString())}


def merge(paddle):
    """A layer ``x @ w + b``, with ``w = [[0, 1], [2, 3], [4, 5]]`` and ``b = [10, 20]``."""
    import numpy as np
    from paddle.utils.merge_model import merge_v2_model

    x = paddle.layer.data("x", paddle.data_type.dense_vector(3))
    y = paddle.layer.fc(x, 2, act=paddle.activation.Linear(), name="y")
    parameters, packed = paddle.parameters.create(y), tempfile.mktemp()
    parameters.set("_y.w0", np.arange(6, dtype="float32").reshape(3, 2))
    parameters.set("_y.wbias", np.array([[10, 20]], "float32"))
    with gzip.open(packed, "wb") as stream:
        parameters.to_tar(stream)
    merge_v2_model(y, packed, os.path.join(HERE, "merged.paddle"))
    os.remove(packed)


if __name__ == "__main__":
    from networks import NETWORKS

    paddle = import_paddle()
    for network in NETWORKS:
        if os.fork() == 0:  # the parser's state is global
            with open(os.path.join(HERE, network.__name__ + ".json"), "w") as file:
                json.dump(declaration(paddle, network), file, sort_keys=True)
            sys.exit()
        os.wait()
    merge(paddle)
