// The one matrix product, tiled to fit the registers, from which the other kernels are built.
#pragma once

#include "call.h"
#include "vectors.h"

#if LANES == 16 || defined(__aarch64__)
constexpr long PANEL = 4 * LANES;  // columns of a tile, given 32 registers
#else
constexpr long PANEL = 2 * LANES;
#endif

// Where the rows of a matrix begin: `stride` apart, or at listed `offsets`.
struct Rows {
  float* base;
  long stride;
  const long* offsets = nullptr;

  float* operator[](long index) const { return base + (offsets ? offsets[index] : index * stride); }
};

// The left operand. A row is one or more runs of equal length, whose values are `step` apart. So a patch of an image
// is a row, and so is a column of a matrix, and neither is copied.
struct Left {
  static constexpr long WHOLE[] = {0};
  Rows rows;
  long count;
  long step = 1;
  const long* runs = WHOLE;
  long run_count = 1;
};

// The right operand, copied so that each PANEL of its columns is contiguous.
class Right {
 public:
  // To be filled, a whole vector at a time.
  Right(long depth, long columns);
  // Value [k, j] is read from `matrix[k * row_step + j * column_step]`.
  Right(const float* matrix, long depth, long columns, long row_step, long column_step = 1);
  // The same, with several threads where the matrix is large.
  Right(const Threads& threads, const float* matrix, long depth, long columns, long row_step, long column_step = 1);

  // Where the vector that begins with value [k, column] lies.
  long place(long k, long column) const {
    const long first = column / PANEL * PANEL, width = std::min(PANEL, divide_up(columns - first, LANES) * LANES);
    return first * depth + k * width + column - first;
  }
  float* data() const { return buffer_.data(); }

  const long depth, columns;

 private:
  void pack(Range part, const float* matrix, long row_step, long column_step);
  Buffer buffer_;
};

enum class Mode { SET, ADD };

// `result = left @ right + bias`, or `+=`. Rows of the result may overlap if they are added to.
void multiply(const Left& left, const Right& right, const Rows& result, Mode mode, const float* bias = nullptr);

// `result[m, n] = a[:depth, :m].T @ b[:depth, :n]`, which is the gradient of a weight. `sums[n]`, those of the columns
// of b, are that of a bias.
void multiply_columns(const Threads& threads, const Rows& a, const Rows& b, long depth, long m, long n, float* result,
                      float* sums = nullptr);

// `sums = ones @ right`, or `+=`.
void sum_columns(const Right& right, float* sums, Mode mode);

// Calls `task` with blocks of `count` rows, each of which takes `work` multiplications.
void for_row_blocks(const Threads& threads, long count, double work, const std::function<void(Range)>& task);
