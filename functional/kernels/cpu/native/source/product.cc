#include "product.h"

#include <array>
#include <utility>

namespace {

constexpr long VECTORS = PANEL / LANES, TALL = 6, TALLEST = 8;

// A narrow tile is taller, so that it still has enough sums under way to hide the latency of each.
constexpr long tile_height(long vectors) { return vectors == VECTORS ? TALL : TALLEST; }

struct Strip {
  Left left;
  Rows result;  // from the strip's first column
  Mode mode;
  const float *panel, *bias;
  long depth, width;
};

// Tiles of M rows and N vectors, which may span several panels. The strip is a copy, so no store can change it.
template <int M, int N>
void multiply_tiles(const Strip& given, long row, long stop) {
  constexpr long ACROSS = std::min<long>(N, VECTORS) * LANES;
  const Strip strip = given;
  const long step = strip.left.step, length = strip.depth / strip.left.run_count * ACROSS;
  const long last = strip.width - (N - 1) * LANES;
  const bool adds = strip.mode == Mode::ADD;
  for (; row < stop; row += M) {
    const float *a[M], *b = strip.panel;
    Vector sums[M][N];
#pragma GCC unroll 8
    for (int i = 0; i < M; i++) {
      a[i] = strip.left.rows[row + i];
      __builtin_prefetch(strip.result[row + i], 1);
#pragma GCC unroll 16
      for (int j = 0; j < N; j++) sums[i][j] = load(strip.bias + j * LANES);
    }
    for (long run = 0; run < strip.left.run_count; run++) {
      long k = strip.left.runs[run];
      for (const float* end = b + length; b != end; b += ACROSS, k += step) {
#pragma GCC unroll 8
        for (int i = 0; i < M; i++) {
#pragma GCC unroll 16
          for (int j = 0; j < N; j++)
            sums[i][j] += a[i][k] * load(b + j / VECTORS * PANEL * strip.depth + j % VECTORS * LANES);
        }
      }
    }
    float ragged[M][LANES];
#pragma GCC unroll 8
    for (int i = 0; i < M; i++) {
      float* c = strip.result[row + i];
#pragma GCC unroll 16
      for (int j = 0; j < N; j++, c += LANES) {
        if (j == N - 1 && last < LANES) store(ragged[i], sums[i][j]);
        else store(c, adds ? load(c) + sums[i][j] : sums[i][j]);
      }
    }
    for (int i = 0; i < M && last < LANES; i++) {
      float* c = strip.result[row + i] + (N - 1) * LANES;
      for (long j = 0; j < last; j++) c[j] = adds ? c[j] + ragged[i][j] : ragged[i][j];
    }
  }
}

// By (vectors - 1) * TALLEST + (rows - 1).
template <size_t... I>
constexpr auto list_tiles(std::index_sequence<I...>) {
  return std::array{multiply_tiles<std::min<long>(I % TALLEST + 1, tile_height(I / TALLEST + 1)), I / TALLEST + 1>...};
}
constexpr auto TILERS = list_tiles(std::make_index_sequence<VECTORS * TALLEST>());

// The rows of a strip of at most one panel. The last two tiles share theirs: 4 and 3 rows beat 6 and 1.
void multiply_strip(const Strip& strip) {
  const long vectors = divide_up(strip.width, LANES), tallest = tile_height(vectors), count = strip.left.count;
  const auto tiles = [&](long height, long first, long stop) {
    if (first < stop) TILERS[(vectors - 1) * TALLEST + height - 1](strip, first, stop);
  };
  const long rest = count % tallest && count > tallest ? count % tallest + tallest : count % tallest;
  const long lower = rest > tallest ? rest / 2 : 0;
  tiles(tallest, 0, count - rest);
  tiles(rest - lower, count - rest, count - lower);
  tiles(lower, count - lower, count);
}

constexpr long BLOCK = 16;

// From PANEL rows of BLOCK values, four by four.
void transpose(const float* from, long stride, float* __restrict to) {
  for (long column = 0; column < PANEL; column += 4)
    for (long k = 0; k < BLOCK; k += 4) {
      using Four = float __attribute__((vector_size(16)));
      Four x[4];
      for (int j = 0; j < 4; j++) std::memcpy(&x[j], from + (column + j) * stride + k, sizeof(Four));
      const auto low = [](Four a, Four b) { return Four{a[0], b[0], a[1], b[1]}; };
      const auto high = [](Four a, Four b) { return Four{a[2], b[2], a[3], b[3]}; };
      const Four a = low(x[0], x[2]), b = low(x[1], x[3]), c = high(x[0], x[2]), d = high(x[1], x[3]);
      const Four y[] = {low(a, b), high(a, b), low(c, d), high(c, d)};
      for (int i = 0; i < 4; i++) std::memcpy(to + (k + i) * PANEL + column, &y[i], sizeof(Four));
    }
}

}  // namespace

Right::Right(long depth, long columns)
    : depth(depth), columns(columns), buffer_(depth * divide_up(columns, LANES) * LANES) {}

Right::Right(const float* matrix, long depth, long columns, long row_step, long column_step) : Right(depth, columns) {
  pack({0, columns}, matrix, row_step, column_step);
}

Right::Right(const Threads& threads, const float* matrix, long depth, long columns, long row_step, long column_step)
    : Right(depth, columns) {
  const long workers = threads.worth(MOVE * depth * columns);
  threads.run(workers, workers, [&](long worker) {
    pack(share(worker, workers, columns, PANEL), matrix, row_step, column_step);
  });
}

// A block at a time, and in the order of the source, since that is what has to come from afar.
void Right::pack(Range part, const float* matrix, long row_step, long column_step) {
  const auto block = [&](long first, long column) {
    const long height = std::min(BLOCK, depth - first), width = std::min(PANEL, columns - column);
    const long padded = divide_up(width, LANES) * LANES, whole = column_step == 1 ? width / LANES * LANES : 0;
    const float* from = matrix + first * row_step + column * column_step;
    float* to = data() + place(first, column);
    if (row_step == 1 && height == BLOCK && width == PANEL) return transpose(from, column_step, to);
    for (long k = 0; k < height; k++) {
      if (width < padded) store(to + (k + 1) * padded - LANES, Vector{});
      for (long j = 0; j < whole; j += LANES) store(to + k * padded + j, load(from + k * row_step + j));
    }
    for (long j = whole; j < width; j++)
      for (long k = 0; k < height; k++) to[k * padded + j] = from[k * row_step + j * column_step];
  };
  if (column_step == 1) {
    for (long first = 0; first < depth; first += BLOCK)
      for (long column = part.first; column < part.stop; column += PANEL) block(first, column);
  } else {
    for (long column = part.first; column < part.stop; column += PANEL)
      for (long first = 0; first < depth; first += BLOCK) block(first, column);
  }
}

void multiply(const Left& left, const Right& right, const Rows& result, Mode mode, const float* bias) {
  constexpr long WIDEST = 4 * PANEL;
  static constexpr float ZEROS[WIDEST] = {};
  const long wide = left.count == 1 ? WIDEST : left.count == 2 ? WIDEST / 2 : PANEL;  // again for enough sums
  for (long column = 0, width; column < right.columns; column += width) {
    width = right.columns - column >= wide ? wide : std::min(PANEL, right.columns - column);
    float start[WIDEST + LANES];
    if (bias) std::fill_n(std::copy_n(bias + column, width, start), LANES, 0.f);
    const Rows part{result.base + column, result.stride, result.offsets};
    const Strip strip{left, part, mode, right.data() + column * right.depth, bias ? start : ZEROS, right.depth, width};
    if (width <= PANEL) multiply_strip(strip);
    else if (left.count == 1) multiply_tiles<1, 4 * VECTORS>(strip, 0, 1);
    else multiply_tiles<2, 2 * VECTORS>(strip, 0, 2);
  }
}

void multiply_columns(const Threads& threads, const Rows& a, const Rows& b, long depth, long m, long n, float* result,
                      float* sums) {
  constexpr long DEPTH = 200, HEIGHT = 264, WIDTH = 256;  // blocks of both operands stay in the second-level cache
  const long workers = threads.worth(double(depth) * m * n), down = divide_up(m, HEIGHT);
  const long across = std::min(divide_up(n, PANEL), divide_up(divide_up(n, WIDTH), workers) * workers);
  if (depth == 0) std::fill_n(result, m * n, 0.f);
  threads.run(down * across, workers, [&](long task) {
    const Range rows = share(task / across, down, m), columns = share(task % across, across, n, PANEL);
    const Buffer block(DEPTH * HEIGHT);  // in which each tile's columns of `a` are contiguous
    long starts[HEIGHT];
    for (long i = 0; i < HEIGHT; i++) starts[i] = i / TALL * TALL * DEPTH + i % TALL;
    for (long first = 0; first < depth; first += DEPTH) {
      const long count = std::min(DEPTH, depth - first);
      for (long k = 0; k < count; k++) {
        const float* from = a[first + k] + rows.first;
        long i = 0;
        for (; i + TALL <= rows.size(); i += TALL)
          std::memcpy(block.data() + i * DEPTH + k * TALL, from + i, TALL * sizeof(float));
        for (; i < rows.size(); i++) block.data()[starts[i] + k * TALL] = from[i];
      }
      const Right right(b[first] + columns.first, count, columns.size(), b.stride);
      const Mode mode = first ? Mode::ADD : Mode::SET;
      multiply({{block.data(), 0, starts}, rows.size(), TALL}, right,
               {result + rows.first * n + columns.first, n}, mode);
      if (sums && rows.first == 0) sum_columns(right, sums + columns.first, mode);
    }
  });
}

void sum_columns(const Right& right, float* sums, Mode mode) {
  float one = 1;
  multiply({{&one, 0}, 1, 0}, right, {sums, 0}, mode);
}

void for_row_blocks(const Threads& threads, long count, double work, const std::function<void(Range)>& task) {
  constexpr long ROWS = 96;
  const long workers = std::min(count, threads.worth(count * work));
  const long blocks = count ? divide_up(count, ROWS * workers) * workers : 0;
  threads.run(blocks, workers, [&](long block) { task(share(block, blocks, count)); });
}
