// A recurrent layer over a batch of sequences, forward and backward. Masked steps cost nothing.
//
// Only `h @ u` is inside the loop over time. There, each thread keeps its own examples from the first step to the last.
#include "cells.h"
#include "product.h"
#include "sparse.h"

namespace {

// One unmasked step of one example. `kept` is the factor on the state that it starts from.
struct Slot {
  long example, position;  // `position` counts through [batch, time]
  float weight, kept;
};

// The unmasked steps, in the order of the tape: every example's first, then every second, and so on. In each such
// round the longest examples come first, so that those still running are always the first few.
struct Plan {
  std::vector<Slot> slots;
  std::vector<long> rounds{0};  // where each begins in `slots`, and the end
  std::vector<long> middles;    // of the examples, if they were laid end to end from the longest on
  std::vector<float> kept_last;

  Plan(const Array& mask, bool reverse, bool resets) : kept_last(mask.shape[0], 1) {
    const long batch = mask.shape[0], time = mask.shape[1];
    std::vector<std::vector<Slot>> steps(batch);
    for (long example = 0; example < batch; example++) {
      steps[example].reserve(time);
      for (long turn = 0; turn < time; turn++) {
        const long position = example * time + (reverse ? time - 1 - turn : turn);
        const float weight = mask.data[position];
        if (weight != 0) steps[example].push_back({example, position, weight, kept_last[example]});
        if (resets) kept_last[example] = weight;
      }
    }
    std::stable_sort(steps.begin(), steps.end(), [](auto& a, auto& b) { return a.size() > b.size(); });
    long total = 0;
    for (const auto& own : steps) middles.push_back(total + own.size() / 2), total += own.size();
    slots.reserve(total);
    for (size_t round = 0; round < steps[0].size(); round++) {
      for (long rank = 0; rank < batch && round < steps[rank].size(); rank++) slots.push_back(steps[rank][round]);
      rounds.push_back(slots.size());
    }
  }

  long first_round() const { return slots.empty() ? 0 : rounds[1]; }

  // How many of the longest examples have about `count` steps together.
  long rank_at(long count) const { return std::lower_bound(middles.begin(), middles.end(), count) - middles.begin(); }
};

// Both directions of the calculation take the same first arguments and options.
struct Layer {
  const Array &mask, &w, &u, &peephole;
  const Cell& cell;
  const Plan plan;
  const long batch, inputs, units, w_width, u_width, z_width, u_start, slots;

  Layer(const Call& call, const Array& zs)
      : mask(call.inputs[0]),
        w(call.inputs[1]),
        u(call.inputs[2]),
        peephole(call.inputs[3]),
        cell(CELLS[call.options[0]]),
        plan(mask, call.options[1], call.options[2]),
        batch(mask.shape[0]),
        inputs(w.shape[0]),
        units(u.shape[0]),
        w_width(w.shape[1]),
        u_width(u.shape[1]),
        z_width(zs.shape[1]),
        u_start(z_width - u_width),
        slots(plan.slots.size()) {}

  Step step(long slot, const Array& zs, const Array& hs, const Array& cs) const {
    return {units, zs.row(slot, z_width), hs.row(slot, units), cs.size ? cs.row(slot, units) : nullptr,
            peephole.size ? peephole.data : nullptr};
  }

  // Calls `task` with one thread's slots of each round in turn. Those lie side by side, or the threads' caches would
  // fetch each other's rows, and each thread has about as many in all.
  template <class Task>
  void for_rounds(const Threads& threads, bool backwards, Task task) const {
    const long lanes = std::min(threads.worth(double(slots) * units * u_width), divide_up(batch, 2));
    const long count = plan.rounds.size() - 1;
    threads.run(lanes, lanes, [&](long lane) {
      const Range ranks{plan.rank_at(slots * lane / lanes), plan.rank_at(slots * (lane + 1) / lanes)};
      for (long turn = 0; turn < count; turn++) {
        const long round = backwards ? count - 1 - turn : turn, start = plan.rounds[round];
        const Range own{start + ranks.first, std::min(start + ranks.stop, plan.rounds[round + 1])};
        if (own.size() > 0) task(own);
      }
    });
  }

  void clear_masked(const Array& sequence) const {
    const long width = sequence.shape[2];
    for (long position = 0; position < mask.size; position++)
      if (mask.data[position] == 0) std::fill_n(sequence.row(position, width), width, 0.f);
  }

  // A factor of 0 clears even NaN.
  void scale(const float* from, float factor, float* to) const {
    for (long j = 0; j < units; j += LANES) store(to + j, factor == 0 ? Vector{} : load(from + j) * factor);
  }

  void scale_last(const Array& from, const Array& to) const {
    for (long example = 0; example < batch && from.size; example++)
      scale(from.row(example, units), plan.kept_last[example], to.row(example, units));
  }
};

// A first state is usually zeros, whose products need not be made.
bool is_blank(const float* h, long size) {
  return std::all_of(h, h + size, [](float x) { return x == 0; });
}

}  // namespace

// The tape is, by slot, the input, the state before the step, and what the cell leaves. Only an LSTM has a `c`.
void recur(const Call& call) {
  const Array &x = call.inputs[4], &bias = call.inputs[5], &h_first = call.inputs[6], &c_first = call.inputs[7];
  const Array &y = call.outputs[0], &h = call.outputs[1], &c = call.outputs[2];
  const Array &xs = call.outputs[3], &hs = call.outputs[4], &cs = call.outputs[5], &zs = call.outputs[6];
  const Layer layer(call, zs);
  const long inputs = layer.inputs, units = layer.units, width = layer.z_width;

  for_row_blocks(call.threads, layer.slots, MOVE * inputs, [&](Range block) {
    for (long slot = block.first; slot < block.stop; slot++)
      std::copy_n(x.row(layer.plan.slots[slot].position, inputs), inputs, xs.row(slot, inputs));
  });
  const Sparse sparse(xs.data, layer.slots, inputs);
  const Right w(call.threads, layer.w.data, inputs, sparse.pays() ? 0 : layer.w_width, layer.w_width);
  for_row_blocks(call.threads, layer.slots, layer.w.size, [&](Range block) {
    for (long slot = block.first; slot < block.stop; slot++)
      std::fill(zs.row(slot, width) + layer.w_width, zs.row(slot + 1, width), 0.f);
    if (sparse.pays()) return sparse.multiply(block, layer.w, {zs.data, width});
    multiply({{xs.row(block.first, inputs), inputs}, block.size()}, w, {zs.row(block.first, width), width}, Mode::SET);
  });

  std::copy_n(h_first.data, h.size, h.data);
  std::copy_n(c_first.data, c.size, c.data);
  const Right u(call.threads, layer.u.data, units, layer.u_width, layer.u_width);
  const long blank = is_blank(h.data, h.size) ? layer.plan.first_round() : 0;
  layer.for_rounds(call.threads, false, [&](Range own) {
    for (long slot = own.first; slot < own.stop; slot++) {
      const Slot& now = layer.plan.slots[slot];
      layer.scale(h.row(now.example, units), now.kept, hs.row(slot, units));
      if (c.size) layer.scale(c.row(now.example, units), now.kept, cs.row(slot, units));
    }
    if (own.first >= blank)
      multiply({{hs.row(own.first, units), units}, own.size()}, u, {zs.row(own.first, width) + layer.u_start, width},
               Mode::ADD);
    for (long slot = own.first; slot < own.stop; slot++) {
      const Slot& now = layer.plan.slots[slot];
      prefetch(y.row(now.position, units), units);
      float* state = h.row(now.example, units);
      layer.cell.forward(layer.step(slot, zs, hs, cs), bias.row(now.example, width), state,
                         c.row(now.example, c.shape[1]));
      layer.scale(state, now.weight, y.row(now.position, units));
    }
  });
  layer.scale_last(h, h);
  layer.scale_last(c, c);
  layer.clear_masked(y);
}

// `d_zs` is the tape's `zs`, which is overwritten. The gradients of the bias and the peepholes are by example. `d_x` is
// empty if it is not wanted, and the fourth option says whether the first state's gradient is.
void recur_backward(const Call& call) {
  const Array &d_y = call.inputs[4], &d_h_last = call.inputs[5], &d_c_last = call.inputs[6];
  const Array &xs = call.inputs[7], &hs = call.inputs[8], &cs = call.inputs[9];
  const Array &d_w = call.outputs[0], &d_u = call.outputs[1], &d_peephole = call.outputs[2], &d_x = call.outputs[3];
  const Array &d_bias = call.outputs[4], &d_h = call.outputs[5], &d_c = call.outputs[6], &d_zs = call.outputs[7];
  const Layer layer(call, d_zs);
  const long inputs = layer.inputs, units = layer.units, width = layer.z_width;

  std::fill_n(d_bias.data, d_bias.size, 0.f);
  std::fill_n(d_peephole.data, d_peephole.size, 0.f);
  layer.scale_last(d_h_last, d_h);
  layer.scale_last(d_c_last, d_c);
  const Right u(call.threads, layer.u.data, layer.u_width, units, 1, layer.u_width);
  layer.for_rounds(call.threads, true, [&](Range own) {
    std::vector<long> states(own.size());
    for (long slot = own.first; slot < own.stop; slot++) {
      const Slot& now = layer.plan.slots[slot];
      if (slot + 2 < own.stop) prefetch(d_y.row(layer.plan.slots[slot + 2].position, units), units);
      float* d_state = d_h.row(now.example, units);
      for (long j = 0; j < units; j += LANES)
        accumulate(d_state + j, load(d_y.row(now.position, units) + j) * now.weight);
      const Step step = layer.step(slot, d_zs, hs, cs);
      layer.cell.backward(step, d_state, d_c.row(now.example, d_c.shape[1]),
                          d_peephole.row(now.example, layer.peephole.size));
      for (long j = 0; j < width; j += LANES) accumulate(d_bias.row(now.example, width) + j, load(step.z + j));
      states[slot - own.first] = now.example * units;
    }
    if (own.first < layer.plan.first_round() && !call.options[3]) return;
    multiply({{d_zs.row(own.first, width) + layer.u_start, width}, own.size()}, u, {d_h.data, 0, states.data()},
             Mode::ADD);
    for (long slot = own.first; slot < own.stop; slot++) {
      const Slot& now = layer.plan.slots[slot];
      for (const Array& d_state : {d_h, d_c})
        if (d_state.size && now.kept != 1)
          layer.scale(d_state.row(now.example, units), now.kept, d_state.row(now.example, units));
    }
  });

  if (const Sparse sparse(xs.data, layer.slots, inputs); sparse.pays())
    sparse.multiply_columns(call.threads, {d_zs.data, width}, d_w);
  else
    multiply_columns(call.threads, {xs.data, inputs}, {d_zs.data, width}, layer.slots, inputs, layer.w_width, d_w.data);
  const long blank = is_blank(hs.data, layer.plan.first_round() * units) ? layer.plan.first_round() : 0;
  multiply_columns(call.threads, {hs.row(blank, units), units}, {d_zs.row(blank, width) + layer.u_start, width},
                   layer.slots - blank, units, layer.u_width, d_u.data);
  if (!d_x.size) return;
  const Right w(call.threads, layer.w.data, layer.w_width, inputs, 1, layer.w_width);
  for_row_blocks(call.threads, layer.slots, layer.w.size, [&](Range block) {
    std::vector<long> places;
    for (long slot = block.first; slot < block.stop; slot++) places.push_back(layer.plan.slots[slot].position * inputs);
    multiply({{d_zs.row(block.first, width), width}, block.size()}, w, {d_x.data, 0, places.data()}, Mode::SET);
  });
  layer.clear_masked(d_x);
}
