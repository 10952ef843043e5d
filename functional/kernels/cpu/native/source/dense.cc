// An affine map of `[rows, inputs]`, with the GELU after it if there is a tape for its slopes.
#include "product.h"

namespace {

// x times the normal distribution function, whose tail is formula 7.1.26 of Abramowitz and Stegun (error 1e-7).
void gelu(float* values, float* slopes, long count) {
  for (long j = 0; j < count; j += LANES) {
    const Vector x = load(values + j, count - j), bell = exp(-.5f * x * x),
                 t = 1.f / (1.f + .23164189f * (x < 0 ? -x : x));
    const Vector tail =
        bell * t * (.127414796f + t * (-.142248368f + t * (.710706871f + t * (-.726576014f + t * .530702715f))));
    const Vector below = x < 0 ? tail : 1.f - tail;
    store(values + j, x * below, count - j);
    store(slopes + j, below + .39894228f * x * bell, count - j);
  }
}

}  // namespace

void dense(const Call& call) {
  const Array &x = call.inputs[0], &w = call.inputs[1], &bias = call.inputs[2];
  const Array &y = call.outputs[0], &slopes = call.outputs[1];
  const long inputs = w.shape[0], features = w.shape[1];
  const Right weights(call.threads, w.data, inputs, features, features);
  for_row_blocks(call.threads, x.shape[0], w.size, [&](Range rows) {
    float* result = y.row(rows.first, features);
    multiply({{x.row(rows.first, inputs), inputs}, rows.size()}, weights, {result, features}, Mode::SET, bias.data);
    if (slopes.size) gelu(result, slopes.row(rows.first, features), rows.size() * features);
  });
}

// `d_z` is the tape, if there is one, which is overwritten. A gradient that is not wanted is empty.
void dense_backward(const Call& call) {
  const Array &x = call.inputs[0], &w = call.inputs[1], &d_y = call.inputs[2];
  const Array &d_x = call.outputs[0], &d_w = call.outputs[1], &d_bias = call.outputs[2], &tape = call.outputs[3];
  const Array& d_z = tape.size ? tape : d_y;
  const long count = x.shape[0], inputs = w.shape[0], features = w.shape[1];
  const Right weights(call.threads, w.data, features, d_x.size ? inputs : 0, 1, features);
  for_row_blocks(call.threads, count, w.size, [&](Range rows) {
    if (tape.size)
      for (long j = rows.first * features; j < rows.stop * features; j++) tape.data[j] *= d_y.data[j];
    if (d_x.size)
      multiply({{d_z.row(rows.first, features), features}, rows.size()}, weights, {d_x.row(rows.first, inputs), inputs},
               Mode::SET);
  });
  if (d_w.size)
    multiply_columns(call.threads, {x.data, inputs}, {d_z.data, features}, count, inputs, features, d_w.data,
                     d_bias.data);
}
