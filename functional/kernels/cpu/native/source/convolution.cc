// A convolution and its two gradients. No patches are gathered: in a padded copy of a few lines of the input, a patch
// is a few contiguous runs, which the product reads in place.
#include "band.h"

constexpr long PIXELS = 256;  // outputs that are made at a time

void convolve(const Call& call) {
  const Array &x = call.inputs[0], &w = call.inputs[1], &bias = call.inputs[2], &y = call.outputs[0];
  const Frame frame({x, y, call.options}, PIXELS);
  const long workers = call.threads.worth(frame.work), bands = divide_up(frame.lines(), frame.lines_per_band);
  const long parts = feature_parts(frame, bands, workers);
  std::vector<Right> weights;
  for (long part = 0; part < parts; part++) {
    const Range features = share(part, parts, frame.features, PANEL);
    weights.emplace_back(call.threads, w.data + features.first, frame.patch, features.size(), frame.features);
  }
  call.threads.run(bands * parts, workers, [&](long task) {
    const Range lines = share(task / parts, bands, frame.lines()),
                features = share(task % parts, parts, frame.features, PANEL);
    Band band(frame, lines);
    band.read(x.data);
    const Left patches{{band.values, 0, band.corners.data()},
                       long(band.corners.size()),
                       1,
                       frame.runs.data(),
                       long(frame.runs.size())};
    multiply(patches, weights[task % parts], {y.data + frame.output_at(lines.first) + features.first, frame.features},
             Mode::SET, bias.data + features.first);
  });
}

void convolve_weights_backward(const Call& call) {
  const Array &x = call.inputs[0], &d_y = call.inputs[1], &d_w = call.outputs[0], &d_bias = call.outputs[1];
  const Frame frame({x, d_y, call.options}, PIXELS);
  const PartialSums sums(d_w, d_bias, frame.lines() / frame.lines_per_band);
  const long workers = call.threads.worth(frame.work), parts = feature_parts(frame, sums.count(), workers);
  std::vector<long> taps;
  for (const long run : frame.runs)
    for (long k = 0; k < frame.run_length; k++) taps.push_back(run + k);
  call.threads.run(sums.count() * parts, workers, [&](long task) {
    const long sum = task / parts;
    const Range all = share(sum, sums.count(), frame.lines()),
                features = share(task % parts, parts, frame.features, PANEL);
    for (long first = all.first; first < all.stop; first += frame.lines_per_band) {
      Band band(frame, {first, std::min(all.stop, first + frame.lines_per_band)});
      band.read(x.data);
      const Mode mode = first == all.first ? Mode::SET : Mode::ADD;
      const Right slopes(d_y.data + frame.output_at(first) + features.first, band.corners.size(), features.size(),
                         frame.features);
      const Left columns{{band.values, 0, taps.data()},
                         frame.patch,
                         frame.across.stride * frame.channels,
                         band.lines.data(),
                         long(band.lines.size())};
      multiply(columns, slopes, {sums.weights(sum) + features.first, frame.features}, mode);
      if (d_bias.size) sum_columns(slopes, sums.bias(sum) + features.first, mode);
    }
  });
  sums.add_up();
}

// Each output adds its share to its patch. Patches overlap, so a thread takes whole examples.
void convolve_inputs_backward(const Call& call) {
  const Array &d_y = call.inputs[0], &w = call.inputs[1], &d_x = call.outputs[0];
  const Frame frame({d_x, d_y, call.options}, PIXELS);
  std::vector<Right> weights;
  for (size_t run = 0; run < frame.runs.size(); run++)
    weights.emplace_back(call.threads, w.row(run * frame.run_length, frame.features), frame.features, frame.run_length,
                         1, frame.features);
  const long groups = divide_up(frame.batch, std::max(1L, frame.lines_per_band / frame.down.outputs));
  call.threads.run(groups, call.threads.worth(frame.work), [&](long group) {
    const Range examples = share(group, groups, frame.batch);
    const Range lines{examples.first * frame.down.outputs, examples.stop * frame.down.outputs};
    Band band(frame, lines);
    band.clear_from(band.values);
    const long pixels = band.corners.size();
    for (long first = 0; first < pixels; first += PIXELS) {
      const Left slopes{{d_y.row(first, frame.features) + frame.output_at(lines.first), frame.features},
                        std::min(PIXELS, pixels - first)};
      for (size_t run = 0; run < frame.runs.size(); run++)
        multiply(slopes, weights[run], {&band.values[frame.runs[run]], 0, &band.corners[first]}, Mode::ADD);
    }
    std::fill(d_x.data + frame.input_at(examples.first, 0, 0), d_x.data + frame.input_at(examples.stop, 0, 0), 0.f);
    band.write(d_x.data);
  });
}
