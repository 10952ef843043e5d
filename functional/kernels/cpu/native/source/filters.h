// Winograd's minimal filtering, which makes several outputs of a convolution from fewer products than they have terms.
//
// Along one axis, `outputs = OUTPUT.T @ ((WEIGHT @ taps) * (INPUT @ cells))`. WEIGHT and OUTPUT evaluate polynomials at
// a few points and at infinity, and INPUT is the transpose of the interpolation between those.
#pragma once

#include <type_traits>

#include "vectors.h"

struct OneOfOne {
  static constexpr int OUTPUTS = 1, TAPS = 1, POINTS = 1;
  static constexpr float INPUT[1][1] = {{1}}, WEIGHT[1][1] = {{1}}, OUTPUT[1][1] = {{1}};
};

// At 0, 1 and -1. An output reads no cell outside its own window, so zeros stay exact and NaN does not spread.
struct TwoOfThree {
  static constexpr int OUTPUTS = 2, TAPS = 3, POINTS = 4;
  static constexpr float INPUT[4][4] = {{1, 0, -1, 0}, {0, 1, 1, 0}, {0, -1, 1, 0}, {0, -1, 0, 1}};
  static constexpr float WEIGHT[4][3] = {{1, 0, 0}, {.5, .5, .5}, {.5, -.5, .5}, {0, 0, 1}};
  static constexpr float OUTPUT[4][2] = {{1, 0}, {1, 1}, {1, -1}, {0, 1}};
};

// At 0, ±1, ±2 and ±1/2; with more, rounding errors would show. Every output reads nearly the whole tile.
struct FourOfFive {
  static constexpr int OUTPUTS = 4, TAPS = 5, POINTS = 8;
  static constexpr float INPUT[8][8] = {{1, 0, -21 / 4., 0, 21 / 4., 0, -1, 0},
                                        {0, -2 / 9., -2 / 9., 17 / 18., 17 / 18., -2 / 9., -2 / 9., 0},
                                        {0, 2 / 9., -2 / 9., -17 / 18., 17 / 18., 2 / 9., -2 / 9., 0},
                                        {0, 1 / 180., 1 / 360., -1 / 36., -1 / 72., 1 / 45., 1 / 90., 0},
                                        {0, -1 / 180., 1 / 360., 1 / 36., -1 / 72., -1 / 45., 1 / 90., 0},
                                        {0, 64 / 45., 128 / 45., -16 / 9., -32 / 9., 16 / 45., 32 / 45., 0},
                                        {0, -64 / 45., 128 / 45., 16 / 9., -32 / 9., -16 / 45., 32 / 45., 0},
                                        {0, -1, 0, 21 / 4., 0, -21 / 4., 0, 1}};
  static constexpr float WEIGHT[8][5] = {
      {1, 0, 0, 0, 0},    {1, 1, 1, 1, 1},           {1, -1, 1, -1, 1},           {1, 2, 4, 8, 16},
      {1, -2, 4, -8, 16}, {1, .5, .25, .125, .0625}, {1, -.5, .25, -.125, .0625}, {0, 0, 0, 0, 1}};
  static constexpr float OUTPUT[8][4] = {{1, 0, 0, 0},   {1, 1, 1, 1},       {1, -1, 1, -1},       {1, 2, 4, 8},
                                         {1, -2, 4, -8}, {1, .5, .25, .125}, {1, -.5, .25, -.125}, {0, 0, 0, 1}};
};

enum Way { FORTH, BACK };

// A constant matrix, or going BACK its transpose. Once unrolled, its zeros and ones cost nothing.
template <auto& MATRIX, Way WAY>
struct Mixture {
  using Type = std::remove_reference_t<decltype(MATRIX)>;
  static constexpr int GIVEN = std::extent_v<Type, WAY == FORTH>, MADE = std::extent_v<Type, WAY == BACK>;

  [[gnu::always_inline]] static Vector of(const Vector (&given)[GIVEN], int made) {
    Vector sum = -Vector{};  // adding to minus zero changes nothing, so the compiler leaves that out
#pragma GCC unroll 8
    for (int i = 0; i < GIVEN; i++)
      if (const float factor = WAY == FORTH ? MATRIX[made][i] : MATRIX[i][made]; factor != 0) sum += factor * given[i];
    return sum;
  }
};

// Calls `write(i, j, value)` with each value of `DOWN @ x @ ACROSS.T`, where `x[i][j]` is `read(i, j)`.
template <auto& DOWN, auto& ACROSS, Way WAY, class Read, class Write>
[[gnu::always_inline]] inline void mix_tile(Read read, Write write) {
  using Down = Mixture<DOWN, WAY>;
  using Across = Mixture<ACROSS, WAY>;
  Vector columns[Across::MADE][Down::GIVEN];
#pragma GCC unroll 8
  for (int i = 0; i < Down::GIVEN; i++) {
    Vector row[Across::GIVEN];
#pragma GCC unroll 8
    for (int j = 0; j < Across::GIVEN; j++) row[j] = read(i, j);
#pragma GCC unroll 8
    for (int j = 0; j < Across::MADE; j++) columns[j][i] = Across::of(row, j);
  }
#pragma GCC unroll 8
  for (int j = 0; j < Across::MADE; j++) {
#pragma GCC unroll 8
    for (int i = 0; i < Down::MADE; i++) write(i, j, Down::of(columns[j], i));
  }
}
