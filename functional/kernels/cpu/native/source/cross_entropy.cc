// `-sum(labels * log_softmax(z))` for each row of `[rows, classes]`.
#include <cmath>

#include "call.h"
#include "vectors.h"

namespace {

template <class Task>
void for_examples(const Threads& threads, const Array& z, Task task) {
  const long workers = threads.worth(2 * MOVE * z.size);
  threads.run(workers, workers, [&](long worker) {
    for (auto [row, stop] = share(worker, workers, z.shape[0]); row < stop; row++) task(row);
  });
}

}  // namespace

// The tape is each row's highest score, the sum of the exponentials relative to that, and the sum of its labels.
void cross_entropy(const Call& call) {
  const long n = call.inputs[0].shape[1];
  for_examples(call.threads, call.inputs[0], [&](long row) {
    const float *z = call.inputs[0].row(row, n), *labels = call.inputs[1].row(row, n);
    Vector highest = Vector{} - INFINITY, sums{}, masses{}, shortfalls{};
    for (long j = 0; j < n; j += LANES) {
      const Vector x = load(z + j, n - j, -INFINITY);
      highest = x > highest ? x : highest;
    }
    const float top = greatest(highest);
    for (long j = 0; j < n; j += LANES) {
      const Vector label = load(labels + j, n - j);
      sums += exp(load(z + j, n - j, -INFINITY) - top);
      masses += label, shortfalls += label * (top - load(z + j, n - j, top));
    }
    float* tape = call.outputs[1].row(row, 3);
    tape[0] = top, tape[1] = total(sums), tape[2] = total(masses);
    call.outputs[0].data[row] = total(shortfalls) + tape[2] * std::log(tape[1]);
  });
}

// From z, the labels, the tape and the gradient of each row's loss, to d_z.
void cross_entropy_backward(const Call& call) {
  const long n = call.inputs[0].shape[1];
  for_examples(call.threads, call.inputs[0], [&](long row) {
    const float *z = call.inputs[0].row(row, n), *labels = call.inputs[1].row(row, n),
                *tape = call.inputs[2].row(row, 3);
    const float top = tape[0], factor = tape[2] / tape[1], slope = call.inputs[3].data[row];
    for (long j = 0; j < n; j += LANES)
      store(call.outputs[0].row(row, n) + j, slope * (factor * exp(load(z + j, n - j) - top) - load(labels + j, n - j)),
            n - j);
  });
}
