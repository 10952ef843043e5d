// What the convolutions share: how their work is cut up, and the padded copies of a few lines that they read.
#pragma once

#include "product.h"
#include "window.h"

// The batch as one tall padded image, of which a `Band` holds a part.
struct Frame : Window {
  const long line = across.extent() * channels, patch = down.taps * across.taps * channels;
  const long lines_per_band;
  const double work = double(lines()) * across.outputs * patch * features;
  std::vector<long> runs;  // from a patch's corner
  long run_length;

  // A band is to have about `pixels` outputs.
  Frame(const Window& window, long pixels) : Window(window), lines_per_band(std::max(1L, pixels / across.outputs)) {
    const long joined = across.dilation == 1 ? across.taps : 1;
    run_length = joined * channels;
    for (long y = 0; y < down.taps; y++)
      for (long x = 0; x < across.taps; x += joined)
        runs.push_back(y * down.dilation * line + x * across.dilation * channels);
  }

  // The first line of the frame that a line of output reads.
  long top(long output) const { return output / down.outputs * down.extent() + output % down.outputs * down.stride; }
};

// The part of the frame that some lines of output read. A vector may be loaded from anywhere in it.
struct Band {
  const Frame& frame;
  const Range rows;
  const Buffer buffer{rows.size() * frame.line + LANES};
  float* const values = buffer.data();
  std::vector<long> lines, corners;  // where each line of output, and each output's patch, begins in `values`

  Band(const Frame& frame, Range outputs)
      : frame(frame),
        rows{frame.top(outputs.first), frame.top(outputs.stop - 1) + (frame.down.taps - 1) * frame.down.dilation + 1} {
    corners.reserve(outputs.size() * frame.across.outputs);
    for (long output = outputs.first; output < outputs.stop; output++) {
      lines.push_back((frame.top(output) - rows.first) * frame.line);
      for (long x = 0; x < frame.across.outputs; x++)
        corners.push_back(lines.back() + x * frame.across.stride * frame.channels);
    }
  }

  void clear_from(float* start) { std::fill(start, values + rows.size() * frame.line + LANES, 0.f); }

  void read(const float* images) {
    float* end = values;
    for_overlaps([&](float* own, long at, long count) {
      std::fill(end, own, 0.f);
      end = std::copy_n(images + at, count, own);
    });
    clear_from(end);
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
inline long feature_parts(const Frame& frame, long tasks, long workers) {
  return std::min(divide_up(frame.features, PANEL), divide_up(workers, tasks));
}

// The gradients of the weights and the bias, of which parts of the batch are summed apart. How many depends on the
// shapes alone, and the first part's sums are the result.
class PartialSums {
 public:
  PartialSums(const Array& d_w, const Array& d_bias, long bands)
      : d_w_(d_w), d_bias_(d_bias), count_(affordable(bands)), others_((count_ - 1) * size()) {}

  long count() const { return count_; }
  float* weights(long sum) const { return sum ? others_.data() + (sum - 1) * size() : d_w_.data; }
  float* bias(long sum) const { return sum ? weights(sum) + d_w_.size : d_bias_.data; }

  void add_up() const {
    for (long sum = 1; sum < count_; sum++) {
      const float *w = weights(sum), *b = bias(sum);
      for (long j = 0; j < d_w_.size; j++) d_w_.data[j] += w[j];
      for (long j = 0; j < d_bias_.size; j++) d_bias_.data[j] += b[j];
    }
  }

 private:
  static constexpr long MOST = 32, SCRATCH = 1 << 18;  // sums, and their floats in all

  long size() const { return d_w_.size + d_bias_.size; }
  long affordable(long bands) const {
    long count = 1;
    while (2 * count <= std::min({MOST, SCRATCH / size(), bands})) count *= 2;
    return count;
  }

  const Array &d_w_, &d_bias_;
  const long count_;
  const Buffer others_;
};
