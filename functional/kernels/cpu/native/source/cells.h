// One step of each recurrent layer, for one example. `width`, the number of units, is a multiple of LANES.
//
// `z` is the step's blocks of `x @ w + h @ u`. `forward` leaves in it what `backward` needs, and `backward` leaves
// their gradient. `w` feeds the first blocks and `u` the last; only in a GRU are those not all of them.
#pragma once

#include "vectors.h"

struct Step {
  long width;
  float* z;
  const float *h_before, *c_before, *peephole;  // `peephole` is null if there is none
};

// In `backward`, `d_h` and `d_c` come in as the gradients of the state after the step, and go out as those of the
// state before it, less what passes through `u`.
struct Cell {
  void (*forward)(const Step& step, const float* bias, float* h, float* c);
  void (*backward)(const Step& step, float* d_h, float* d_c, float* d_peephole);
};

namespace simple {

inline void forward(const Step& step, const float* bias, float* h, float*) {
  for (long j = 0; j < step.width; j += LANES) {
    const Vector y = tanh(load(step.z + j) + load(bias + j));
    store(step.z + j, y), store(h + j, y);
  }
}

inline void backward(const Step& step, float* d_h, float*, float*) {
  for (long j = 0; j < step.width; j += LANES) {
    const Vector y = load(step.z + j);
    store(step.z + j, load(d_h + j) * (1.f - y * y)), store(d_h + j, Vector{});
  }
}

}  // namespace simple

// The blocks are the input gate, the forget gate, the candidate and the output gate.
namespace lstm {

inline void forward(const Step& step, const float* bias, float* h, float* c) {
  const long n = step.width;
  const auto sum = [&](long j) { return load(step.z + j) + load(bias + j); };
  const auto peep = [&](long j, Vector cell) { return step.peephole ? load(step.peephole + j) * cell : Vector{}; };
  for (long j = 0; j < n; j += LANES) {
    const Vector before = load(step.c_before + j), g = tanh(sum(2 * n + j));
    const Vector i = sigmoid(sum(j) + peep(j, before)), f = sigmoid(sum(n + j) + peep(n + j, before));
    store(step.z + j, i), store(step.z + n + j, f), store(step.z + 2 * n + j, g), store(c + j, f * before + i * g);
  }
  for (long j = 0; j < n; j += LANES) {  // apart, because the processor overlaps short chains better
    const Vector cell = load(c + j), o = sigmoid(sum(3 * n + j) + peep(2 * n + j, cell));
    store(step.z + 3 * n + j, o), store(h + j, o * tanh(cell));
  }
}

inline void backward(const Step& step, float* d_h, float* d_c, float* d_peephole) {
  const long n = step.width;
  for (long j = 0; j < n; j += LANES) {
    float* z = step.z + j;
    const Vector i = load(z), f = load(z + n), g = load(z + 2 * n), o = load(z + 3 * n);
    const Vector before = load(step.c_before + j), cell = f * before + i * g, squashed = tanh(cell);
    const Vector d_o = load(d_h + j) * squashed * o * (1.f - o);
    Vector d_cell = load(d_c + j) + load(d_h + j) * o * (1.f - squashed * squashed);
    if (step.peephole) d_cell += d_o * load(step.peephole + 2 * n + j);
    const Vector d_i = d_cell * g * i * (1.f - i), d_f = d_cell * before * f * (1.f - f);
    Vector d_before = d_cell * f;
    if (step.peephole) {
      d_before += d_i * load(step.peephole + j) + d_f * load(step.peephole + n + j);
      accumulate(d_peephole + j, d_i * before);
      accumulate(d_peephole + n + j, d_f * before);
      accumulate(d_peephole + 2 * n + j, d_o * cell);
    }
    store(z, d_i), store(z + n, d_f), store(z + 2 * n, d_cell * i * (1.f - g * g)), store(z + 3 * n, d_o);
    store(d_h + j, Vector{}), store(d_c + j, d_before);
  }
}

}  // namespace lstm

// The blocks are the input's part of the candidate, the reset gate, the update gate, and the state's part of the
// candidate, which the reset gate scales.
namespace gru {

inline void forward(const Step& step, const float* bias, float* h, float*) {
  const long n = step.width;
  const auto sum = [&](long j) { return load(step.z + j) + load(bias + j); };
  for (long j = n; j < 3 * n; j += LANES) store(step.z + j, sigmoid(sum(j)));
  for (long j = 0; j < n; j += LANES) {
    const Vector reset = load(step.z + n + j), update = load(step.z + 2 * n + j);
    const Vector recalled = sum(3 * n + j), candidate = tanh(sum(j) + reset * recalled);
    store(step.z + j, candidate), store(step.z + 3 * n + j, recalled);
    store(h + j, update * load(step.h_before + j) + (1.f - update) * candidate);
  }
}

inline void backward(const Step& step, float* d_h, float*, float*) {
  const long n = step.width;
  for (long j = 0; j < n; j += LANES) {
    float* z = step.z + j;
    const Vector candidate = load(z), reset = load(z + n), update = load(z + 2 * n), recalled = load(z + 3 * n);
    const Vector d_new = load(d_h + j) * (1.f - update), d_candidate = d_new * (1.f - candidate * candidate);
    store(z, d_candidate);
    store(z + n, d_candidate * recalled * reset * (1.f - reset));
    store(z + 2 * n, d_new * update * (load(step.h_before + j) - candidate));
    store(z + 3 * n, d_candidate * reset);
    store(d_h + j, load(d_h + j) * update);
  }
}

}  // namespace gru

constexpr Cell CELLS[] = {
    {simple::forward, simple::backward}, {lstm::forward, lstm::backward}, {gru::forward, gru::backward}};
