// Scaled dot-product attention, a head of an example at a time. Queries, keys and values are `[batch, time, width]`,
// with their heads side by side. The tape is the weights `[batch, heads, time, steps]`, with whole vectors of steps.
#include <cmath>

#include "product.h"

namespace {

// The inputs are the queries, the keys, the values, the keys' mask, and dropout's factors on the weights or nothing.
struct Head {
  const Call& call;
  const Array& tape;
  const long index, heads = tape.shape[1], time = tape.shape[2], stride = tape.shape[3], example = index / heads;
  const long steps = call.inputs[1].shape[1], width = call.inputs[0].shape[2], size = width / heads;
  const float scale = 1 / std::sqrt(float(size));
  float* const weights = tape.row(index * time, stride);
  const float* const factors = call.inputs[4].size ? call.inputs[4].row(index * time, steps) : nullptr;

  Rows of(const Array& array) const {
    return {array.row(example * array.shape[1], width) + index % heads * size, width};
  }

  // `result[time, steps] = a @ b.T`.
  void compare(const Array& a, const Array& b, float* result) const {
    multiply({of(a), time}, Right(of(b).base, size, steps, 1, width), {result, stride}, Mode::SET);
  }

  // `result = matrix @ b`, and `matrix.T @ b`, for a matrix `[time, steps]`.
  void mix(float* matrix, const Array& b, const Array& result) const {
    multiply({{matrix, stride}, time}, Right(of(b).base, steps, size, width), of(result), Mode::SET);
  }
  void mix_transposed(float* matrix, const Array& b, const Array& result) const {
    multiply({{matrix, 1}, steps, stride}, Right(of(b).base, time, size, width), of(result), Mode::SET);
  }

  // `matrix` after dropout, which is written to `scratch` if there is any.
  float* thinned(float* matrix, float* scratch) const {
    if (!factors) return matrix;
    for (long t = 0; t < time; t++)
      for (long s = 0; s < steps; s++) scratch[t * stride + s] = matrix[t * stride + s] * factors[t * steps + s];
    return scratch;
  }
};

// Over the first `count` scores whose mask is not 0. The rest of the row becomes 0.
void softmax(float* row, const float* mask, long count, long stride, float scale) {
  const auto score = [&](long s) {
    return load(mask + s, count - s) != 0 ? load(row + s) * scale : Vector{} - INFINITY;
  };
  Vector highest = Vector{} - INFINITY, sums{};
  for (long s = 0; s < count; s += LANES) {
    const Vector x = score(s);
    store(row + s, x), highest = x > highest ? x : highest;
  }
  const float top = greatest(highest);
  long s = 0;
  for (; s < count; s += LANES) {
    const Vector x = load(row + s), weight = x == -INFINITY ? Vector{} : exp(x - top);
    store(row + s, weight), sums += weight;
  }
  std::fill(row + s, row + stride, 0.f);
  const float sum = total(sums), factor = sum == 0 ? 0 : 1 / sum;
  for (s = 0; s < count; s += LANES) store(row + s, load(row + s) * factor);
}

template <class Task>
void for_heads(const Call& call, const Array& tape, Task task) {
  const double work = tape.size * (MOVE + 2. * call.inputs[0].shape[2] / tape.shape[1]);
  call.threads.run(tape.shape[0] * tape.shape[1], call.threads.worth(work),
                   [&](long index) { task(Head{call, tape, index}); });
}

}  // namespace

// The option says whether a query sees only the steps up to its own.
void attend(const Call& call) {
  const Array &queries = call.inputs[0], &keys = call.inputs[1], &values = call.inputs[2], &mask = call.inputs[3];
  for_heads(call, call.outputs[1], [&](const Head& head) {
    head.compare(queries, keys, head.weights);
    for (long t = 0; t < head.time; t++)
      softmax(head.weights + t * head.stride, mask.row(head.example, head.steps), call.options[0] ? t + 1 : head.steps,
              head.stride, head.scale);
    const Buffer scratch(head.factors ? head.time * head.stride : 0);
    head.mix(head.thinned(head.weights, scratch.data()), values, call.outputs[0]);
  });
}

// From the inputs of `attend`, its tape and d_y, to the gradients of the queries, the keys and the values.
void attend_backward(const Call& call) {
  const Array &queries = call.inputs[0], &keys = call.inputs[1], &values = call.inputs[2], &d_y = call.inputs[6];
  for_heads(call, call.inputs[5], [&](const Head& head) {
    std::vector<float> scratch(head.time * head.stride);
    float* d_scores = scratch.data();
    head.mix_transposed(head.thinned(head.weights, d_scores), d_y, call.outputs[2]);
    head.compare(d_y, values, d_scores);
    head.thinned(d_scores, d_scores);
    for (long t = 0; t < head.time; t++) {
      float *d_row = d_scores + t * head.stride, *row = head.weights + t * head.stride;
      Vector sums{};
      for (long s = 0; s < head.stride; s += LANES) sums += load(row + s) * load(d_row + s);
      const float mean = total(sums);
      for (long s = 0; s < head.stride; s += LANES)
        store(d_row + s, load(row + s) * (load(d_row + s) - mean) * head.scale);
    }
    head.mix(d_scores, keys, call.outputs[0]);
    head.mix_transposed(d_scores, queries, call.outputs[1]);
  });
}
