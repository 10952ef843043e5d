#!/usr/bin/env python2
"""Fits y = 2x + 1 with Paddle's v2 API."""

import paddle.v2 as paddle

paddle.init(use_gpu=False)
x = paddle.layer.data(name="x", type=paddle.data_type.dense_vector(1))
y = paddle.layer.data(name="y", type=paddle.data_type.dense_vector(1))
line = paddle.layer.fc(input=x, size=1, act=paddle.activation.Linear())
cost = paddle.layer.square_error_cost(input=line, label=y)


def points():
    for i in xrange(-4, 5):
        yield [i / 4.0], [i / 2.0 + 1]


def report(event):
    if isinstance(event, paddle.event.EndIteration) and event.pass_id % 5 == 0:
        print "pass %d, cost %.5f" % (event.pass_id, event.cost)


parameters = paddle.parameters.create(cost)
trainer = paddle.trainer.SGD(cost, parameters, paddle.optimizer.Momentum(learning_rate=0.05))
trainer.train(paddle.batch(points, 9), num_passes=16, event_handler=report)
with open("line.tar", "w") as f:
    trainer.save_parameter_to_tar(f)
