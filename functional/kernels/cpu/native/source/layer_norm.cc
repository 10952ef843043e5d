// Layer normalisation of `[rows, features]`. The tape is each row's mean and the reciprocal of its deviation.
#include <cmath>

#include "call.h"
#include "vectors.h"

namespace {

constexpr long ROWS_PER_TASK = 64;

template <class Value>
float row_mean(long features, Value value) {
  float sums[LANES] = {};
  long j = 0;
  for (; j + LANES <= features; j += LANES)
    for (int lane = 0; lane < LANES; lane++) sums[lane] += value(j + lane);
  float sum = total(load(sums));
  for (; j < features; j++) sum += value(j);
  return sum / features;
}

template <class Task>
void for_rows(const Threads& threads, const Array& x, Task task) {
  const long tasks = divide_up(x.shape[0], ROWS_PER_TASK);
  threads.run(tasks, threads.worth(MOVE * x.size), [&](long number) {
    for (auto [row, stop] = share(number, tasks, x.shape[0]); row < stop; row++) task(number, row);
  });
}

}  // namespace

// From x, scale, offset and eps, to y and the tape.
void normalize_rows(const Call& call) {
  const float *scale = call.inputs[1].data, *offset = call.inputs[2].data, eps = call.inputs[3].data[0];
  const long n = call.inputs[1].size;
  for_rows(call.threads, call.inputs[0], [&](long, long row) {
    const float* x = call.inputs[0].row(row, n);
    float* __restrict y = call.outputs[0].row(row, n), *tape = call.outputs[1].row(row, 2);
    const float mean = tape[0] = row_mean(n, [&](long j) { return x[j]; });
    const float gain = tape[1] =
        1 / std::sqrt(eps + row_mean(n, [&](long j) { return (x[j] - mean) * (x[j] - mean); }));
    for (long j = 0; j < n; j++) y[j] = (x[j] - mean) * gain * scale[j] + offset[j];
  });
}

// From x, scale, the tape and d_y, to d_x and `[2, features]`: the gradients of the scale and the offset.
void normalize_rows_backward(const Call& call) {
  const float* scale = call.inputs[1].data;
  const long n = call.inputs[1].size;
  std::vector<float> partial(divide_up(call.inputs[0].shape[0], ROWS_PER_TASK) * 2 * n);
  for_rows(call.threads, call.inputs[0], [&](long task, long row) {
    const float *x = call.inputs[0].row(row, n), *d_y = call.inputs[3].row(row, n), *tape = call.inputs[2].row(row, 2);
    float* __restrict d_x = call.outputs[0].row(row, n), * __restrict sums = &partial[task * 2 * n];
    const float mean = tape[0], gain = tape[1], level = row_mean(n, [&](long j) { return d_y[j] * scale[j]; });
    const auto standard = [&](long j) { return (x[j] - mean) * gain; };
    const float trend = row_mean(n, [&](long j) { return d_y[j] * scale[j] * standard(j); });
    for (long j = 0; j < n; j++) d_x[j] = (d_y[j] * scale[j] - level - standard(j) * trend) * gain;
    for (long j = 0; j < n; j++) sums[j] += d_y[j] * standard(j), sums[n + j] += d_y[j];
  });
  float* result = call.outputs[1].data;
  std::fill_n(result, 2 * n, 0.f);
  for (size_t start = 0; start < partial.size(); start += 2 * n)
    for (long j = 0; j < 2 * n; j++) result[j] += partial[start + j];
}
