// The gradients of convolutions over time, of which only one output for each example and feature was used.
#include "call.h"

namespace {

// The weights are `[features, span]`. `starts` and `slopes` are `[batch, features]`.
struct Filters {
  const Array &w, &starts, &slopes, &d_w;
  const long features = w.shape[0], span = w.shape[1];
};

void add_multiple(float factor, const float* __restrict from, float* __restrict to, long count) {
  if (factor != 0)
    for (long j = 0; j < count; j++) to[j] += factor * from[j];
}

}  // namespace

// From x `[batch, time, channels]` and the three arrays of each convolution, to d_x, which may be empty, and each d_w.
void winners_backward(const Call& call) {
  const Array &x = call.inputs[0], &d_x = call.outputs[0];
  const long batch = x.shape[0], time = x.shape[1], channels = x.shape[2];
  std::fill_n(d_x.data, d_x.size, 0.f);
  for (size_t k = 1; k < call.outputs.size(); k++) {
    const Filters filters{call.inputs[3 * k - 2], call.inputs[3 * k - 1], call.inputs[3 * k], call.outputs[k]};
    const long features = filters.features, span = filters.span,
               workers = call.threads.worth(4. * batch * filters.w.size);
    const auto slope = [&](long example, long f) { return filters.slopes.row(example, features)[f]; };
    const auto window = [&](const Array& sequences, long example, long f) {
      return sequences.row(example * time + long(filters.starts.row(example, features)[f]), channels);
    };
    call.threads.run(workers, workers, [&](long worker) {
      const Range own = share(worker, workers, features), examples = share(worker, workers, d_x.size ? batch : 0);
      std::fill_n(filters.d_w.row(own.first, span), own.size() * span, 0.f);
      for (long example = 0; example < batch; example++)
        for (long f = own.first; f < own.stop; f++)
          add_multiple(slope(example, f), window(x, example, f), filters.d_w.row(f, span), span);
      for (long example = examples.first; example < examples.stop; example++)
        for (long f = 0; f < features; f++)
          add_multiple(slope(example, f), filters.w.row(f, span), window(d_x, example, f), span);
    });
  }
}
