// Vectors of LANES floats. The build defines LANES, and nothing else differs between AVX-512, AVX2 and portable code.
#pragma once

#include <cstdint>
#include <cstring>
#include <memory>
#include <new>

using Vector = float __attribute__((vector_size(4 * LANES)));
using Bits = uint32_t __attribute__((vector_size(4 * LANES)));

inline Vector load(const float* from) {
  Vector x;
  std::memcpy(&x, from, sizeof x);
  return x;
}

inline void store(float* to, Vector x) { std::memcpy(to, &x, sizeof x); }

inline void accumulate(float* to, Vector x) { store(to, load(to) + x); }

// The same for at most `count` floats. The other lanes are `fill`.
inline Vector load(const float* from, long count, float fill = 0) {
  if (count >= LANES) return load(from);
  float some[LANES];
  store(some, Vector{} + fill);
  std::memcpy(some, from, count * sizeof(float));
  return load(some);
}

inline void store(float* to, Vector x, long count) {
  if (count >= LANES) store(to, x);
  else std::memcpy(to, &x, count * sizeof(float));
}

inline void prefetch(const float* from, long count) {
  for (long j = 0; j < count; j += 16) __builtin_prefetch(from + j);
}

inline float total(Vector x) {
  float sum = 0;
  for (int lane = 0; lane < LANES; lane++) sum += x[lane];
  return sum;
}

inline float greatest(Vector x) {
  float top = x[0];
  for (int lane = 1; lane < LANES; lane++) top = x[lane] > top ? x[lane] : top;
  return top;
}

// exp(x) = power * (1 + rest), where x = n log 2 + r, power = 2^n and rest = exp(r) - 1. It keeps NaN.
struct Exponential {
  Vector power, rest;

  explicit Exponential(Vector x) {
    constexpr float LIMIT = 87, ROUNDER = 3 << 22;  // adding ROUNDER leaves the nearest integer in the lowest bits
    x = x < -LIMIT ? Vector{} - LIMIT : x;
    x = x > LIMIT ? Vector{} + LIMIT : x;
    const Vector rounded = x * 1.44269504f + ROUNDER, n = rounded - ROUNDER;
    const Vector r = (x - n * 0.693359375f) + n * 2.12194440e-4f;
    const Vector tail = 1.f / 24 + r * (1.f / 120 + r * (1.f / 720 + r * (1.f / 5040)));
    power = Vector((Bits(rounded) + 127) << 23);
    rest = r + r * r * (.5f + r * (1.f / 6 + r * tail));
  }
};

inline Vector exp(Vector x) {
  const Exponential e(x);
  return e.power * e.rest + e.power;
}

// Exact to rounding near 0 too.
inline Vector exp_minus_one(Vector x) {
  const Exponential e(x);
  return e.power * e.rest + (e.power - 1.f);
}

inline Vector sigmoid(Vector x) { return 1.f / (1.f + exp(-x)); }

inline Vector tanh(Vector x) {
  const Vector e = exp_minus_one(x + x);
  return e / (e + 2.f);
}

// Floats that start on a cache line, and are not cleared.
class Buffer {
 public:
  explicit Buffer(long size) : data_(static_cast<float*>(operator new(size * sizeof(float), ALIGNMENT))) {}
  float* data() const { return data_.get(); }

 private:
  static constexpr std::align_val_t ALIGNMENT{64};
  struct Free {
    void operator()(float* data) const { operator delete(data, ALIGNMENT); }
  };
  std::unique_ptr<float, Free> data_;
};
