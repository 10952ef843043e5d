#include "product.h"

#include <array>
#include <utility>

namespace {

constexpr long VECTORS = PANEL / LANES, TALLEST = 8;

// A narrow tile is taller, so that it still has enough sums under way to hide the latency of each.
constexpr long tile_height(long vectors) { return vectors == VECTORS ? 6 : TALLEST; }

struct Tile {
  const Left& left;
  const Rows& result;
  Mode mode;
  const float *panel, *bias;
  long run_length, column, width;
};

template <int M, int N>
void multiply_tile(const Tile& tile, long row) {
  const float *a[M], *b = tile.panel;
  Vector sums[M][N];
#pragma GCC unroll 8
  for (int i = 0; i < M; i++) {
    a[i] = tile.left.rows[row + i];
    __builtin_prefetch(tile.result[row + i] + tile.column, 1);
#pragma GCC unroll 4
    for (int j = 0; j < N; j++) sums[i][j] = load(tile.bias + j * LANES);
  }
  const long step = tile.left.step, length = tile.run_length * N * LANES;
  for (long run = 0; run < tile.left.run_count; run++) {
    long k = tile.left.runs[run];
    for (const float* end = b + length; b != end; b += N * LANES, k += step) {
#pragma GCC unroll 8
      for (int i = 0; i < M; i++) {
#pragma GCC unroll 4
        for (int j = 0; j < N; j++) sums[i][j] += a[i][k] * load(b + j * LANES);
      }
    }
  }
  const bool adds = tile.mode == Mode::ADD;
  const long last = tile.width - (N - 1) * LANES;
  float ragged[M][LANES];
#pragma GCC unroll 8
  for (int i = 0; i < M; i++) {
    float* c = tile.result[row + i] + tile.column;
#pragma GCC unroll 4
    for (int j = 0; j < N; j++, c += LANES) {
      if (j == N - 1 && last < LANES) store(ragged[i], sums[i][j]);
      else store(c, adds ? load(c) + sums[i][j] : sums[i][j]);
    }
  }
  if (last == LANES) return;
  for (int i = 0; i < M; i++) {
    float* c = tile.result[row + i] + tile.column + (N - 1) * LANES;
    for (long j = 0; j < last; j++) c[j] = adds ? c[j] + ragged[i][j] : ragged[i][j];
  }
}

// By (vectors - 1) * TALLEST + (rows - 1).
template <size_t... I>
constexpr auto list_tiles(std::index_sequence<I...>) {
  return std::array{multiply_tile<std::min<long>(I % TALLEST + 1, tile_height(I / TALLEST + 1)), I / TALLEST + 1>...};
}
constexpr auto TILES = list_tiles(std::make_index_sequence<VECTORS * TALLEST>());

}  // namespace

Right::Right(const float* matrix, long depth, long columns, long row_step, long column_step)
    : depth(depth), columns(columns), buffer_(depth * divide_up(columns, LANES) * LANES) {
  for (long column = 0; column < columns; column += PANEL) pack(column, matrix, row_step, column_step);
}

Right::Right(const Threads& threads, const float* matrix, long depth, long columns, long row_step, long column_step)
    : depth(depth), columns(columns), buffer_(depth * divide_up(columns, LANES) * LANES) {
  threads.run(divide_up(columns, PANEL), threads.worth(MOVE * depth * columns),
              [&](long panel) { pack(panel * PANEL, matrix, row_step, column_step); });
}

void Right::pack(long column, const float* matrix, long row_step, long column_step) {
  const long width = std::min(PANEL, columns - column), padded = divide_up(width, LANES) * LANES;
  const float* from = matrix + column * column_step;
  float* to = buffer_.data() + column * depth;
  for (long k = 0; k < depth; k++, from += row_step, to += padded) {
    long j = 0;
    if (width < padded) store(to + padded - LANES, Vector{});
    if (column_step == 1)
      for (; j + LANES <= width; j += LANES) store(to + j, load(from + j));
    for (; j < width; j++) to[j] = from[j * column_step];
  }
}

void multiply(const Left& left, const Right& right, const Rows& result, Mode mode, const float* bias) {
  for (long column = 0; column < right.columns; column += PANEL) {
    const long width = std::min(PANEL, right.columns - column), vectors = divide_up(width, LANES);
    float start[PANEL] = {};
    if (bias) std::copy_n(bias + column, width, start);
    const Tile tile{left, result, mode, right.panel(column), start, right.depth / left.run_count, column, width};
    const long tallest = tile_height(vectors);
    for (long row = 0, height; row < left.count; row += height) {
      const long remaining = left.count - row;  // the last two tiles share theirs: 4 and 3 rows beat 6 and 1
      height = remaining <= tallest ? remaining : std::min(tallest, (remaining + 1) / 2);
      TILES[(vectors - 1) * TALLEST + height - 1](tile, row);
    }
  }
}

void multiply_columns(const Threads& threads, const Rows& a, const Rows& b, long depth, long m, long n, float* result,
                      float* sums) {
  constexpr long DEPTH = 192, HEIGHT = 264, WIDTH = 128;  // blocks of both operands stay in the second-level cache
  const long workers = threads.worth(double(depth) * m * n), down = divide_up(m, HEIGHT);
  const long across = std::min(divide_up(n, PANEL), divide_up(divide_up(n, WIDTH), workers) * workers);
  if (depth == 0) std::fill_n(result, m * n, 0.f);
  threads.run(down * across, workers, [&](long task) {
    const Range rows = share(task / across, down, m), columns = share(task % across, across, n, PANEL);
    const Buffer block(DEPTH * HEIGHT);  // a stride that is a power of two would use few of the cache's sets
    for (long first = 0; first < depth; first += DEPTH) {
      const long count = std::min(DEPTH, depth - first);
      for (long k = 0; k < count; k++) std::copy_n(a[first + k] + rows.first, rows.size(), block.data() + k * HEIGHT);
      const Right right(b[first] + columns.first, count, columns.size(), b.stride);
      const Mode mode = first ? Mode::ADD : Mode::SET;
      multiply({{block.data(), 1}, rows.size(), HEIGHT}, right, {result + rows.first * n + columns.first, n}, mode);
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
