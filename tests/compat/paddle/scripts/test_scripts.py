"""Scripts run as they are, in either Python."""

import sys
import types

import pytest

from compat import ConversionError, ConversionWarning
from compat.paddle import run_script
from compat.paddle.scripts.runner import format_failure

OLD = """
# -*- coding: utf-8 -*-
import sys, math, cPickle, itertools, numpy as np
from itertools import izip
import helper, package.first
reload(sys); sys.setdefaultencoding("utf-8")

class Count(object):
    left = 2
    def __iter__(self): return self
    def next(self):
        self.left -= 1
        if self.left < 0: raise StopIteration, "done"
        return self.left

table, cells = {"a": 7}, np.array([7, 9])
table["a"] /= 2
cells[:1] /= 2
try: 1 / 0
except ZeroDivisionError, error: print "caught",
print 7 / 2, -7 / 2, 7.0 / 2, table["a"], cells.tolist(), math.ceil(2.5) / 2, round(2.5), round(-0.5), 010, 1 <> 2
print map(lambda (a, b): a + b, izip([1], [2])) + range(2) + table.keys(), table.has_key("a"), list(table.iteritems())
print list(Count()), iter([4]).next(), sorted([1, 3], lambda a, b: cmp(b, a)), `3L`, ur"中", isinstance("", unicode)
with open(sys.argv[1], "w") as f: cPickle.dump([np.float(1)], f, -1)
print >>sys.stdout, cPickle.load(open(sys.argv[1])), helper.half(5), package.first.second.value, __name__
if table:
        async = 1
\tprint async"""


def test_python_2(write, capsys, tmp_path):
    write("helper.py", "def half(n): return n / 2")
    write("package/__init__.py", "")
    write("package/first.py", "import second")
    write("package/second.py", "from __future__ import division\nvalue = 1 / 2")
    run_script(write("old.py", OLD.encode()), [str(tmp_path / "saved")])
    assert capsys.readouterr().out.splitlines() == [
        "caught 3 -4 3.5 3 [3, 9] 1.5 3.0 -1.0 8 True",
        "[3, 0, 1, 'a'] True [('a', 3)]",
        "[1, 0] 4 [3, 1] 3 中 True",
        "[1.0] 2 0.5 __main__",
        "1",
    ]


@pytest.mark.parametrize(
    ("source", "printed"),
    [
        ('print(f"{7 / 2}")', "3.5"),
        ("#!/usr/bin/env python3\nprint(7 / 2)", "3.5"),
        ('print(7 / 2, end="")', "3.5"),
        ("for _ in xrange(1): print(7 / 2)", "3"),
        ('from __future__ import print_function\nprint(7L / 2, end="")', "3"),
        ("import sys\nprint >>sys.stdout, 7 / 2", "3"),
        ("print(7) / 2\nprint", "3"),
    ],
)
@pytest.mark.filterwarnings("error::compat.ConversionWarning")
def test_the_file_shows_its_python(write, capsys, source, printed):
    run_script(write("script.py", source))
    assert capsys.readouterr().out.strip() == printed


def test_a_file_that_shows_neither_is_python_2_with_a_warning(write, capsys):
    script = write("script.py", "print(7 / 2)")
    with pytest.warns(ConversionWarning, match="rounds down") as caught:
        run_script(script)
    run_script(script, python=3)
    assert capsys.readouterr().out.split() == ["3", "3.5"]
    assert caught[0].filename == str(script)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "gbk"])
@pytest.mark.parametrize("newline", ["\r\n", "\r"])
def test_encodings_and_line_ends(write, capsys, encoding, newline):
    run_script(write("script.py", f"# 训练模型{newline}if True:{newline}  print '模型'".encode(encoding)))
    assert capsys.readouterr().out == "模型\n"


def test_a_modern_paddle_and_the_interpreter_are_left_alone(write, monkeypatch):
    monkeypatch.setitem(sys.modules, "paddle", modern := types.ModuleType("paddle"))
    write("helper.py", "import paddle.v2.dataset.mnist\nfrom paddle.v2.layer import fc")
    before = sys.path[:], sys.argv[:], sys.meta_path[:], sys.modules["__main__"]
    with pytest.raises(ImportError, match=r"paddle\.fluid is not supported"):
        run_script(write("script.py", "import helper\nimport paddle.fluid"))
    assert sys.modules["paddle"] is modern
    assert not {"helper", "paddle.v2"} & sys.modules.keys()
    assert (sys.path, sys.argv, sys.meta_path, sys.modules["__main__"]) == before


def test_tracebacks_point_at_the_users_lines(write):
    write("nets.py", "from paddle.trainer_config_helpers import *\ndef build():\n  print 'x'\n  maxout_layer(None)")
    with pytest.raises(ConversionError) as caught:
        run_script(write("script.py", "import nets\n\nnets.build()"))
    lines = format_failure(caught.value).splitlines()
    assert [line.rpartition("/")[2].strip() for line in lines[1:5]] == [
        'script.py", line 3, in <module>',
        "nets.build()",
        'nets.py", line 4, in build',
        "maxout_layer(None)",
    ]
    assert "maxout_layer is not supported" in lines[5]
    with pytest.raises(SyntaxError) as mistake:
        run_script(write("broken.py", "print 'sound'\nx = = 1"))
    assert mistake.value.lineno == 2


def test_a_released_script(write, capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    script = """
        import gzip
        import paddle.v2 as paddle
        paddle.init(use_gpu=False, trainer_count=2)
        x = paddle.layer.data("x", paddle.data_type.dense_vector(2))
        guess = paddle.layer.fc(input=x, size=5 / 2, act=paddle.activation.Softmax())
        cost = paddle.layer.classification_cost(guess, paddle.layer.data("y", paddle.data_type.integer_value(2)))
        parameters = paddle.parameters.create(cost)
        parameters.set("___fc_layer_0__.w0", [[0, 0], [0, 0]])
        trainer = paddle.trainer.SGD(cost, parameters, paddle.optimizer.Momentum(learning_rate=1))

        def handler(event):
            print type(event).__name__, getattr(event, "metrics", {}).values()
            if isinstance(event, paddle.event.EndForwardBackward):
                print parameters.get_grad("___fc_layer_0__.w0").tolist()

        reader = paddle.batch(lambda: [(0, [1, 0]), (1, [0, 1])], 2)
        trainer.train(reader, event_handler=handler, feeding={"x": 1, "y": 0})
        with open("a.tar", "w") as f: trainer.save_parameter_to_tar(f)
        with gzip.open("b.tar.gz", "w") as f: parameters.to_tar(f)
        with open("net.pkl", "wb") as f: paddle.topology.Topology(guess).serialize_for_inference(f)
        for f in open("a.tar"), gzip.open("b.tar.gz"):
            again = paddle.inference.Inference(paddle.parameters.Parameters.from_tar(f), fileobj=open("net.pkl"))
            print "%.4f" % again.infer(input=[([1, 0],)])[0, 0]
    """
    run_script(write("train.py", script))
    assert capsys.readouterr().out.splitlines() == [
        "BeginPass []",
        "BeginIteration []",
        "EndForwardBackward []",
        "[-0.5, 0.5, 0.5, -0.5]",
        "EndIteration [0.5]",
        "EndPass [0.5]",
        *["0.7311"] * 2,  # the sigmoid of 1
    ]
