// Products with a matrix whose rows are one-hot, or all zeros, as characters and tags are given to a recurrent layer.
#pragma once

#include "product.h"

class Sparse {
 public:
  // It stops reading at the first row that has several values.
  Sparse(const float* matrix, long count, long width) : count_(count) {
    for (const float* row = matrix; row != matrix + count * width; row += width) {
      int found = 0, column = 0;
      for (int k = 0; k < width; k++) found += row[k] != 0, column += row[k] != 0 ? k : 0;
      if (found > 1 || width < NARROWEST) return;
      entries_.push_back({column, row[column]});
    }
  }

  bool pays() const { return long(entries_.size()) == count_; }

  // `result[rows] = matrix[rows] @ w`, where `w` has whole vectors of columns.
  void multiply(Range rows, const Array& w, const Rows& result) const {
    const long n = w.shape[1];
    for (long i = rows.first; i < rows.stop; i++) {
      const auto [column, value] = entries_[i];
      const float* from = w.row(column, n);
      float* to = result[i];
      for (long j = 0; j < n; j += LANES) store(to + j, value * load(from + j));
    }
  }

  // `result = matrix.T @ b`, likewise.
  void multiply_columns(const Threads& threads, const Rows& b, const Array& result) const {
    const long n = result.shape[1], workers = threads.worth(MOVE * count_ * n);
    threads.run(workers, workers, [&](long worker) {
      const Range own = share(worker, workers, result.shape[0]);
      std::fill(result.row(own.first, n), result.row(own.stop, n), 0.f);
      for (long i = 0; i < count_; i++) {
        const auto [column, value] = entries_[i];
        if (column < own.first || column >= own.stop) continue;
        const float* from = b[i];
        float* to = result.row(column, n);
        for (long j = 0; j < n; j += LANES) accumulate(to + j, value * load(from + j));
      }
    });
  }

 private:
  static constexpr long NARROWEST = 16;

  struct Entry {
    int column;
    float value;
  };
  const long count_;
  std::vector<Entry> entries_;
};
