"""Networks that between them use every supported layer. Paddle's own parser runs this file under Python 2.7 too."""


def rows(paddle):
    L, T, A = paddle.layer, paddle.data_type, paddle.activation
    a, b, k = L.data("a", T.dense_vector(3)), L.data("b", T.dense_vector(3)), L.data("k", T.dense_vector(1))
    tuned = paddle.attr.Param(initial_min=-0.5, initial_max=1.5, learning_rate=2, l2_rate=0.1, momentum=0.3)
    fc = L.fc([a, b], 3, param_attr=[tuned, paddle.attr.Param(name="fixed", is_static=True)])
    summed = L.addto([fc, a], act=A.Relu(), bias_attr=paddle.attr.Param())
    bag = L.fc(L.data("bag", T.sparse_binary_vector(7)), 2, act=A.Sigmoid(), bias_attr=False)
    table = L.embedding(L.data("id", T.integer_value(5)), 4)
    parts = [
        L.dropout(summed, 0.25),
        L.cos_sim(a, b, scale=2),
        L.scaling(a, k),
        L.slope_intercept(b, slope=2, intercept=1),
    ]
    return [L.concat(parts), L.repeat(bag, 2), L.max_id(table), -a + b * 2, paddle.op.softmax(a), 1 - paddle.op.exp(k)]


def projections(paddle):
    L, T = paddle.layer, paddle.data_type
    a, b = L.data("a", T.dense_vector(3)), L.data("b", T.dense_vector(3))
    terms = [
        L.full_matrix_projection(a), L.trans_full_matrix_projection(b), L.identity_projection(a),
        L.dotmul_projection(a), L.scaling_projection(b), L.dotmul_operator(a, b, 2),
        L.table_projection(L.data("id", T.integer_value(5))),
    ]  # fmt: skip
    steps = L.data("steps", T.dense_vector_sequence(2))
    joined = [
        L.concat([L.full_matrix_projection(a, size=2), L.identity_projection(b)], bias_attr=bias)
        for bias in (True, paddle.attr.Param(initial_std=0.5))
    ]
    return [
        L.mixed(size=3, input=terms, bias_attr=True),
        L.mixed(input=L.context_projection(steps, 4)),
        joined[0],
        joined[1],
    ]


def images(paddle):
    L, P = paddle.layer, paddle.pooling
    image = L.data("image", paddle.data_type.dense_vector(2 * 8 * 6), height=8, width=6)
    conv = L.img_conv(image, [3, 2], 4, num_channels=2, padding=1, groups=2)
    normed = L.img_cmrnorm(L.batch_norm(conv), 3, 0.1)
    pooled = L.img_pool(normed, 3, pool_type=P.Avg(), stride=2, exclude_mode=False)
    blocks = L.block_expand(pooled, block_x=2, block_y=3, stride_x=2, stride_y=2, padding_x=1)
    return [L.img_pool(conv, 2, stride=2), L.fc(blocks, 3)]


def sequences(paddle):
    L, P = paddle.layer, paddle.pooling
    x = L.data("x", paddle.data_type.dense_vector_sequence(12))
    pooled = [L.pooling(x, pooling_type=kind()) for kind in (P.Max, P.Avg, P.Sum, P.SquareRootN)]
    cells = L.concat([L.recurrent(x), L.lstmemory(x, reverse=True), L.grumemory(x)])
    return [L.concat(pooled), L.first_seq(cells), L.expand(L.last_seq(x), x), L.seq_concat(x, x)]


def groups(paddle):
    L, N = paddle.layer, paddle.networks
    x = L.data("x", paddle.data_type.dense_vector_sequence(6))
    source = L.data("source", paddle.data_type.dense_vector_sequence(2))

    def step(row, encoded):
        state = L.memory("state", 2, boot_layer=boot)
        seen = N.simple_attention(encoded, encoded, state)
        return L.gru_step(L.fc([row, seen], 6), state, size=2, name="state")

    boot = L.fc(L.last_seq(source), 2)
    decoded = L.recurrent_group(step, [x, L.StaticInput(source, True)], name="decoder")
    return [decoded, N.lstmemory_group(L.fc(x, 8), size=2), N.gru_group(x, size=2, reverse=True)]


def search(paddle):
    L = paddle.layer
    context = L.data("context", paddle.data_type.dense_vector(2))

    def step(given, word):
        state = L.fc([given, word, L.memory("state", 3)], 3, name="state")
        return L.fc(state, 5, act=paddle.activation.Softmax())

    return [L.beam_search(step, [L.StaticInput(context), L.GeneratedInput(5, "table", 4)], 0, 1, 2, max_length=4)]


def composites(paddle):
    L, N, A = paddle.layer, paddle.networks, paddle.activation
    x = L.data("x", paddle.data_type.dense_vector_sequence(3))
    image = L.data("image", paddle.data_type.dense_vector(64))
    group = N.img_conv_group(
        image, [2, 3], 2, num_channels=1, conv_with_batchnorm=True, conv_act=A.Relu(), pool_stride=2
    )
    return [
        N.simple_img_conv_pool(image, 3, 2, 2, num_channel=1), group, N.sequence_conv_pool(x, 3, 4),
        N.simple_lstm(x, 2), N.simple_gru(x, 2), N.simple_gru2(x, 2), N.bidirectional_lstm(x, 2),
        N.bidirectional_gru(x, 2, return_seq=True),
    ]  # fmt: skip


def costs(paddle):
    L, T, A = paddle.layer, paddle.data_type, paddle.activation
    x, y, kind = L.data("x", T.dense_vector(3)), L.data("y", T.dense_vector(1)), L.data("kind", T.integer_value(2))
    shares, score, other = L.fc(x, 2, act=A.Softmax()), L.fc(x, 1), L.fc(x, 1, act=A.Sigmoid())
    return [
        L.classification_cost(shares, kind, weight=y), L.cross_entropy_cost(shares, kind, coeff=0.5),
        L.square_error_cost(score, y), L.multi_binary_label_cross_entropy_cost(other, y), L.sum_cost(score),
        L.rank_cost(score, other, y), L.smooth_l1_cost(score, y), L.huber_regression_cost(score, y, delta=2),
        L.huber_classification_cost(score, kind),
    ]  # fmt: skip


def labelling(paddle):
    L, T, A = paddle.layer, paddle.data_type, paddle.activation
    x, tags = L.data("x", T.dense_vector_sequence(3)), L.data("tags", T.integer_value_sequence(3))
    text, shared = L.data("text", T.integer_value_sequence(3)), paddle.attr.Param(name="chain")
    return [
        L.crf(x, tags, param_attr=shared), L.crf_decoding(x, 3, param_attr=shared),
        L.ctc(L.fc(x, 4, act=A.Softmax()), text),
        L.warp_ctc(L.fc(x, 4, act=A.Linear()), text, blank=3, norm_by_times=True),
    ]  # fmt: skip


NETWORKS = (rows, projections, images, sequences, groups, search, composites, costs, labelling)
