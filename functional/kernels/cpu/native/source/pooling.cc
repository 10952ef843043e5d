// Max pooling. Of equal values the first wins, and NaN beats any number. The compiler vectorises over channels.
#include <cmath>

#include "window.h"

namespace {

// Calls `visit(input, output, tap)` with the offsets of each window of an example and of each cell in it.
template <class Visit>
void for_cells(const Window& window, long example, Visit visit) {
  const Axis &down = window.down, &across = window.across;
  long output = window.output_at(example * down.outputs);
  for (long row = 0; row < down.outputs; row++)
    for (long column = 0; column < across.outputs; column++, output += window.channels)
      for (long i = 0; i < down.taps; i++)
        for (long j = 0; j < across.taps; j++)
          if (const long y = down.cell(row, i), x = across.cell(column, j); down.holds(y) && across.holds(x))
            visit(window.input_at(example, y, x), output, float(i * across.taps + j));
}

void challenge(const float* __restrict x, float* __restrict best, float* __restrict winner, float tap, long channels) {
  for (long c = 0; c < channels; c++) {
    const bool wins = (x[c] > best[c]) | (x[c] != x[c]);
    best[c] = wins ? x[c] : best[c];
    winner[c] = wins ? tap : winner[c];
  }
}

void reward(const float* __restrict d_y, const float* __restrict winner, float* __restrict d_x, float tap,
            long channels) {
  for (long c = 0; c < channels; c++) {
    const float slope = d_y[c];
    d_x[c] += winner[c] == tap ? slope : 0;
  }
}

}  // namespace

void max_pool(const Call& call) {
  const Array &x = call.inputs[0], &y = call.outputs[0], &winners = call.outputs[1];
  const Window window(x, y, call.options);
  const long size = y.size / window.batch;
  call.threads.run(window.batch, call.threads.worth(MOVE * x.size), [&](long example) {
    std::fill_n(y.row(example, size), size, -INFINITY);
    std::fill_n(winners.row(example, size), size, 0.f);
    for_cells(window, example, [&](long input, long output, float tap) {
      challenge(x.data + input, y.data + output, winners.data + output, tap, window.channels);
    });
  });
}

void max_pool_backward(const Call& call) {
  const Array &d_y = call.inputs[0], &winners = call.inputs[1], &d_x = call.outputs[0];
  const Window window(d_x, d_y, call.options);
  const long size = d_x.size / window.batch;
  call.threads.run(window.batch, call.threads.worth(MOVE * d_x.size), [&](long example) {
    std::fill_n(d_x.row(example, size), size, 0.f);
    for_cells(window, example, [&](long input, long output, float tap) {
      reward(d_y.data + output, winners.data + output, d_x.data + input, tap, window.channels);
    });
  });
}
