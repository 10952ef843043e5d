// A window that slides over images `[batch, height, width, channels]`, as in a convolution or a pooling.
#pragma once

#include "call.h"

struct Axis {
  long size, outputs, taps, stride, dilation, padding;  // `padding` is that before the first cell, and may be negative

  // The cell that `tap` reads for `output`. Outside [0, size) it is padding.
  long cell(long output, long tap) const { return output * stride + tap * dilation - padding; }
  bool holds(long cell) const { return 0 <= cell && cell < size; }
  // How many cells the windows cover, padding included.
  long extent() const { return (outputs - 1) * stride + (taps - 1) * dilation + 1; }
};

// The options of a call are the taps, the stride, the dilation and the padding, each down and then across.
struct Window {
  long batch, channels, features;
  Axis down, across;

  Window(const Array& input, const Array& output, const int64_t* options)
      : batch(input.shape[0]),
        channels(input.shape[3]),
        features(output.shape[3]),
        down{input.shape[1], output.shape[1], options[0], options[2], options[4], options[6]},
        across{input.shape[2], output.shape[2], options[1], options[3], options[5], options[7]} {}

  long input_at(long example, long y, long x) const { return ((example * down.size + y) * across.size + x) * channels; }
  // Lines of output are counted through the whole batch.
  long lines() const { return batch * down.outputs; }
  long output_at(long line) const { return line * across.outputs * features; }
};
