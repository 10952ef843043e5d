// What a kernel is given: float32 arrays in row-major order, whole-number options, and XLA's threads.
// The Python modules in the folder above make the calls, and vouch for the shapes.
#pragma once

#include <algorithm>
#include <cstdint>
#include <functional>
#include <vector>

struct Array {
  float* data;
  const int64_t* shape;
  long size;

  // The array as a matrix of `width` columns, from the row `index` on.
  float* row(long index, long width) const { return data + index * width; }
};

// No result depends on the number of threads, or on which one takes a task: the order of every sum is set by shapes.
class Threads {
 public:
  // How many threads are worth waking for `work` multiplications.
  virtual long worth(double work) const = 0;
  // Calls `task` with 0, 1, ... `count` - 1 on up to `threads` threads, and waits for all of them.
  virtual void run(long count, long threads, const std::function<void(long)>& task) const = 0;
};

// Reading and writing one value takes about as long as so many multiplications in a product.
constexpr double MOVE = 16;

struct Call {
  std::vector<Array> inputs, outputs;
  const int64_t* options;
  const Threads& threads;
};

inline long divide_up(long a, long b) { return (a + b - 1) / b; }

struct Range {
  long first, stop;
  long size() const { return stop - first; }
};

// One of `count` nearly equal parts of [0, size), cut at multiples of `unit`.
inline Range share(long index, long count, long size, long unit = 1) {
  const long units = divide_up(size, unit);
  return {index * units / count * unit, std::min(size, (index + 1) * units / count * unit)};
}

using Kernel = void(const Call&);

#define FOR_KERNELS(DO)                                                                \
  DO(dense)          DO(dense_backward)            DO(adam)                            \
  DO(recur)          DO(recur_backward)                                                \
  DO(attend)         DO(attend_backward)                                               \
  DO(max_pool)       DO(max_pool_backward)         DO(winners_backward)                \
  DO(normalize)      DO(normalize_backward)                                            \
  DO(normalize_rows) DO(normalize_rows_backward)                                       \
  DO(cross_entropy)  DO(cross_entropy_backward)                                        \
  DO(winograd)       DO(winograd_weights_backward)                                     \
  DO(convolve)       DO(convolve_weights_backward) DO(convolve_inputs_backward)

#define DECLARE(name) Kernel name;
FOR_KERNELS(DECLARE)
