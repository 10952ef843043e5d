// A convolution and its two gradients. No patches are gathered: in a padded copy of a few lines of the input, a patch
// is a few contiguous runs, which the product reads in place.
#include "product.h"
#include "window.h"

namespace {

constexpr long PIXELS = 256;                       // outputs that are made at a time
constexpr long MOST_SUMS = 32, SCRATCH = 1 << 18;  // partial sums of the weights' gradient, and their floats in all

// The batch as one tall padded image, of which a `Band` holds a part.
struct Frame : Window {
  const long line = across.extent() * channels, patch = down.taps * across.taps * channels;
  const long lines_per_band = std::max(1L, PIXELS / across.outputs);
  const double work = double(lines()) * across.outputs * patch * features;
  std::vector<long> runs;  // from a patch's corner
  long run_length;

  Frame(const Array& input, const Array& output, const int64_t* options) : Window(input, output, options) {
    const long joined = across.dilation == 1 ? across.taps : 1;
    run_length = joined * channels;
    for (long y = 0; y < down.taps; y++)
      for (long x = 0; x < across.taps; x += joined)
        runs.push_back(y * down.dilation * line + x * across.dilation * channels);
  }

  // The first line of the frame that a line of output reads.
  long top(long output) const { return output / down.outputs * down.extent() + output % down.outputs * down.stride; }
};

// The part of the frame that some lines of output read. It starts as zeros.
struct Band {
  const Frame& frame;
  const Range rows;
  std::vector<float> values;
  std::vector<long> lines, corners;  // where each line of output, and each output's patch, begins in `values`

  Band(const Frame& frame, Range outputs)
      : frame(frame),
        rows{frame.top(outputs.first), frame.top(outputs.stop - 1) + (frame.down.taps - 1) * frame.down.dilation + 1},
        values(rows.size() * frame.line) {
    corners.reserve(outputs.size() * frame.across.outputs);
    for (long output = outputs.first; output < outputs.stop; output++) {
      lines.push_back((frame.top(output) - rows.first) * frame.line);
      for (long x = 0; x < frame.across.outputs; x++)
        corners.push_back(lines.back() + x * frame.across.stride * frame.channels);
    }
  }

  void read(const float* images) {
    for_overlaps([&](float* own, long at, long count) { std::copy_n(images + at, count, own); });
  }

  void write(float* images) {
    for_overlaps([&](float* own, long at, long count) { std::copy_n(own, count, images + at); });
  }

 private:
  template <class Copy>
  void for_overlaps(Copy copy) {
    const Axis &down = frame.down, &across = frame.across;
    const long left = std::max(0L, -across.padding), right = std::min(across.size, across.extent() - across.padding);
    for (long row = rows.first; row < rows.stop && left < right; row++)
      if (const long y = row % down.extent() - down.padding; down.holds(y))
        copy(&values[(row - rows.first) * frame.line + (left + across.padding) * frame.channels],
             frame.input_at(row / down.extent(), y, left), (right - left) * frame.channels);
  }
};

// Into how many parts to cut the features, so that `tasks` tasks keep all `workers` busy.
long feature_parts(const Frame& frame, long tasks, long workers) {
  return std::min(divide_up(frame.features, PANEL), divide_up(workers, tasks));
}

}  // namespace

void convolve(const Call& call) {
  const Array &x = call.inputs[0], &w = call.inputs[1], &bias = call.inputs[2], &y = call.outputs[0];
  const Frame frame(x, y, call.options);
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
    const Left patches{{band.values.data(), 0, band.corners.data()},
                       long(band.corners.size()),
                       1,
                       frame.runs.data(),
                       long(frame.runs.size())};
    multiply(patches, weights[task % parts], {y.data + frame.output_at(lines.first) + features.first, frame.features},
             Mode::SET, bias.data + features.first);
  });
}

// Parts of the batch are summed apart. How many depends on the shapes alone, and the first part's sums are the result.
void convolve_weights_backward(const Call& call) {
  const Array &x = call.inputs[0], &d_y = call.inputs[1], &d_w = call.outputs[0], &d_bias = call.outputs[1];
  const Frame frame(x, d_y, call.options);
  const long size = d_w.size + d_bias.size,
             most = std::min({MOST_SUMS, SCRATCH / size, frame.lines() / frame.lines_per_band});
  long sums = 1;
  while (2 * sums <= most) sums *= 2;
  const Buffer others((sums - 1) * size);
  const long workers = call.threads.worth(frame.work), parts = feature_parts(frame, sums, workers);
  std::vector<long> taps;
  for (const long run : frame.runs)
    for (long k = 0; k < frame.run_length; k++) taps.push_back(run + k);
  call.threads.run(sums * parts, workers, [&](long task) {
    const long sum = task / parts;
    const Range all = share(sum, sums, frame.lines()), features = share(task % parts, parts, frame.features, PANEL);
    float* own_w = sum ? others.data() + (sum - 1) * size : d_w.data;
    float* own_bias = sum ? own_w + d_w.size : d_bias.data;
    for (long first = all.first; first < all.stop; first += frame.lines_per_band) {
      Band band(frame, {first, std::min(all.stop, first + frame.lines_per_band)});
      band.read(x.data);
      const Mode mode = first == all.first ? Mode::SET : Mode::ADD;
      const Right slopes(d_y.data + frame.output_at(first) + features.first, band.corners.size(), features.size(),
                         frame.features);
      const Left columns{{band.values.data(), 0, taps.data()},
                         frame.patch,
                         frame.across.stride * frame.channels,
                         band.lines.data(),
                         long(band.lines.size())};
      multiply(columns, slopes, {own_w + features.first, frame.features}, mode);
      if (d_bias.size) sum_columns(slopes, own_bias + features.first, mode);
    }
  });
  for (const float* other = others.data(); --sums; other += size) {
    for (long j = 0; j < d_w.size; j++) d_w.data[j] += other[j];
    for (long j = 0; j < d_bias.size; j++) d_bias.data[j] += other[d_w.size + j];
  }
}

// Each output adds its share to its patch. Patches overlap, so a thread takes whole examples.
void convolve_inputs_backward(const Call& call) {
  const Array &d_y = call.inputs[0], &w = call.inputs[1], &d_x = call.outputs[0];
  const Frame frame(d_x, d_y, call.options);
  std::vector<Right> weights;
  for (size_t run = 0; run < frame.runs.size(); run++)
    weights.emplace_back(call.threads, w.row(run * frame.run_length, frame.features), frame.features, frame.run_length,
                         1, frame.features);
  const long groups = divide_up(frame.batch, std::max(1L, frame.lines_per_band / frame.down.outputs));
  call.threads.run(groups, call.threads.worth(frame.work), [&](long group) {
    const Range examples = share(group, groups, frame.batch);
    const Range lines{examples.first * frame.down.outputs, examples.stop * frame.down.outputs};
    Band band(frame, lines);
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
