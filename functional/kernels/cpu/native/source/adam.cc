// A step of Adam in one pass and in place. The compiler vectorises it.
#include <cmath>
#include <cstring>

#include "call.h"

namespace {

struct Factors {
  float b1, gain1, b2, gain2, warmth1, warmth2, eps, decay, rate;
};

void step_run(const Factors k, float* __restrict p, float* __restrict m, float* __restrict v,
              const float* __restrict g, long count) {
  const float boost1 = 1 / k.warmth1, boost2 = 1 / k.warmth2;
  for (long j = 0; j < count; j++) {
    m[j] = k.b1 * m[j] + k.gain1 * g[j];
    v[j] = k.b2 * v[j] + k.gain2 * (g[j] * g[j]);
    p[j] -= k.rate * (m[j] * boost1 / (std::sqrt(v[j] * boost2) + k.eps) + (k.decay == 0 ? 0 : k.decay * p[j]));
  }
}

bool all_zero(const float* m, const float* v, const float* g, long count) {
  int others = 0;
  for (long j = 0; j < count; j++) others |= (m[j] != 0) | (v[j] != 0) | (g[j] != 0);
  return !others;
}

}  // namespace

// From the parameters, the two moments, the gradient and the factors, to the first three. The rows of a table that no
// batch has read would not move, and are not written.
void adam(const Call& call) {
  constexpr long RUN = 64, VALUES = 1 << 16;
  const long size = call.outputs[0].size, blocks = divide_up(size, VALUES);
  float *p = call.outputs[0].data, *m = call.outputs[1].data, *v = call.outputs[2].data;
  const float* g = call.inputs[3].data;
  Factors k;
  std::memcpy(&k, call.inputs[4].data, sizeof k);
  const bool zeros_rest = k.decay == 0 && k.rate * (0 / k.warmth1 / (std::sqrt(0 / k.warmth2) + k.eps)) == 0;
  call.threads.run(blocks, call.threads.worth(MOVE * size), [&](long block) {
    for (auto [j, stop] = share(block, blocks, size, RUN); j < stop; j += RUN)
      if (const long count = std::min(RUN, stop - j); !(zeros_rest && all_zero(m + j, v + j, g + j, count)))
        step_run(k, p + j, m + j, v + j, g + j, count);
  });
}
