// Batch normalisation in training, of `[..., channels]`, with the ReLU after it if the first option says so.
#include <cmath>

#include "call.h"

namespace {

// The values as stripes of several rows, so that the compiler can vectorise over a stripe however few the channels.
class Stripes {
 public:
  Stripes(const Threads& threads, long size, long channels)
      : threads_(threads),
        size_(size),
        channels_(channels),
        width_(channels * divide_up(256, channels)),
        blocks_(divide_up(size, STRIPES_PER_BLOCK * width_)) {}

  // `value(channel)` for each place in a stripe.
  template <class Value>
  std::vector<float> spread(Value value) const {
    std::vector<float> stripe(width_);
    for (long j = 0; j < width_; j++) stripe[j] = j < channels_ ? value(j) : stripe[j - channels_];
    return stripe;
  }

  // `result[index] = value(index, place in the stripe)`.
  template <class Value>
  void fill(float* result, Value value) const {
    for_blocks([&](long, Range block) {
      for (long start = block.first; start < block.stop; start += width_) {
        float* __restrict stripe = result + start;
        for (long j = 0, stop = std::min(width_, block.stop - start); j < stop; j++) stripe[j] = value(start + j, j);
      }
    });
  }

  // Each channel's mean of `value(index, place in the stripe)`. Only a block is summed in single precision.
  template <class Value>
  std::vector<double> mean(Value value) const {
    std::vector<float> partial(blocks_ * width_);
    for_blocks([&](long number, Range block) {
      float* __restrict sums = &partial[number * width_];
      for (long start = block.first; start < block.stop; start += width_)
        for (long j = 0, stop = std::min(width_, block.stop - start); j < stop; j++) sums[j] += value(start + j, j);
    });
    std::vector<double> means(channels_);
    for (size_t start = 0; start < partial.size(); start += channels_)
      for (long c = 0; c < channels_; c++) means[c] += partial[start + c];
    for (double& sum : means) sum /= size_ / channels_;
    return means;
  }

 private:
  static constexpr long STRIPES_PER_BLOCK = 64;

  template <class Task>
  void for_blocks(Task task) const {
    const long workers = threads_.worth(MOVE * size_);
    threads_.run(workers, workers, [&](long worker) {  // each keeps to one end, which stays in its cache
      for (auto [block, stop] = share(worker, workers, blocks_); block < stop; block++)
        task(block, share(block, blocks_, size_, width_));
    });
  }

  const Threads& threads_;
  const long size_, channels_, width_, blocks_;
};

// `(x - mean) * gain + offset`. The backward pass works it out again, to find where the ReLU was open.
struct Affine {
  const std::vector<float> mean, gain, offset;
  const bool rectifies;

  float operator()(float x, long place) const { return (x - mean[place]) * gain[place] + offset[place]; }
  bool closed(float x, long place) const { return rectifies & ((*this)(x, place) <= 0); }
};

Affine affine_of(const Call& call, const Stripes& stripes, const float* mean, const float* variance) {
  const float *scale = call.inputs[1].data, *offset = call.inputs[2].data, eps = call.inputs[3].data[0];
  return {stripes.spread([&](long c) { return mean[c]; }),
          stripes.spread([&](long c) { return scale[c] / std::sqrt(variance[c] + eps); }),
          stripes.spread([&](long c) { return offset[c]; }), call.options[0] != 0};
}

}  // namespace

// From x, scale, offset and eps, to y and the batch's mean and variance.
void normalize(const Call& call) {
  const float* x = call.inputs[0].data;
  const Array &y = call.outputs[0], &mean = call.outputs[1], &variance = call.outputs[2];
  const Stripes stripes(call.threads, y.size, mean.size);
  const auto means = stripes.mean([&](long i, long) { return x[i]; });
  const auto centre = stripes.spread([&](long c) { return mean.data[c] = means[c]; });
  const auto squares = stripes.mean([&](long i, long j) { return (x[i] - centre[j]) * (x[i] - centre[j]); });
  std::copy(squares.begin(), squares.end(), variance.data);
  const Affine affine = affine_of(call, stripes, mean.data, variance.data);
  stripes.fill(y.data, [&](long i, long j) { return affine.closed(x[i], j) ? 0 : affine(x[i], j); });
}

// From the inputs of `normalize`, the mean, the variance and d_y, to the gradients of x, the scale and the offset.
void normalize_backward(const Call& call) {
  const float *x = call.inputs[0].data, eps = call.inputs[3].data[0], *variance = call.inputs[5].data;
  const float* d_y = call.inputs[6].data;
  const Array &d_x = call.outputs[0], &d_scale = call.outputs[1], &d_offset = call.outputs[2];
  const Stripes stripes(call.threads, d_x.size, d_scale.size);
  const Affine affine = affine_of(call, stripes, call.inputs[4].data, variance);
  const auto slope = [&](long i, long j) {
    const float given = d_y[i];
    return affine.closed(x[i], j) ? 0 : given;
  };
  const auto level = stripes.mean(slope);
  const auto trend = stripes.mean([&](long i, long j) { return slope(i, j) * (x[i] - affine.mean[j]); });
  for (long c = 0, count = d_x.size / d_scale.size; c < d_scale.size; c++) {
    d_scale.data[c] = trend[c] * count / std::sqrt(variance[c] + eps);
    d_offset.data[c] = level[c] * count;
  }
  const auto shift = stripes.spread([&](long c) { return level[c]; });
  const auto tilt = stripes.spread([&](long c) { return trend[c] / (variance[c] + eps); });
  stripes.fill(d_x.data, [&](long i, long j) {
    return (slope(i, j) - shift[j] - (x[i] - affine.mean[j]) * tilt[j]) * affine.gain[j];
  });
}
