// The two shapes that cover the built-in kernels. With x = rate * distance^tau:
//   exponential   exp(-x) + floor
//   power law     (1 + x)^(-exponent), times exp(level)
#pragma once

#include "simd.hpp"

namespace bayessim {

// Below this, ratios of similarities lose their digits, and a more careful path takes over.
template <typename Real>
constexpr Real LEAST_SIMILARITY = limit<Real>(1e-25, 1e-150);
// Nearer than this, what keeps coincident points finite would show under a kernel with a cusp.
template <typename Real>
constexpr Real LEAST_SQUARED = limit<Real>(1e-13, 0);

// Also holds the derivatives by these.
struct Shape {
  double tau = 0, rate = 0, floor = 0, exponent = 0, level = 0;
};

// What one gradient keeps for each pair. `table` is the similarity or its logarithm; the `by_`
// arrays are derivatives of the logarithm, the last one by the floor or the exponent.
template <typename Real>
struct PairArrays {
  Real *table, *slope, *log_squared, *by_log_x, *by_squared, *by_last, *sums;

  PairArrays from(int p) const {
    return {table + p,      slope + p,   log_squared + p, by_log_x + p,
            by_squared + p, by_last + p, sums + p};
  }
};

// For at most CHUNK pairs. It clears `slope`, and returns how many are out of range.
template <typename Real>
inline Real apply_kernel(bool exponential, const Shape shape, bool logarithms, const Real* squared,
                         int n, const PairArrays<Real> a) {
  const Real half_tau = shape.tau / 2, rate = shape.rate, floor = shape.floor;
  const Real exponent = shape.exponent, level = shape.level;
  alignas(64) Real x[CHUNK];
  // One function a loop: short dependency chains keep the vector units busy.
  BAYESSIM_SIMD
  for (int i = 0; i < n; ++i) a.log_squared[i] = simd_log(squared[i]);
  BAYESSIM_SIMD
  for (int i = 0; i < n; ++i) x[i] = rate * simd_exp(half_tau * a.log_squared[i]);
  const bool floored = exponential && shape.floor > 0;
  if (floored) {
    BAYESSIM_SIMD
    for (int i = 0; i < n; ++i) a.by_log_x[i] = simd_exp(-x[i]);
    BAYESSIM_SIMD
    for (int i = 0; i < n; ++i) {
      a.table[i] = a.by_log_x[i] + floor;
      a.by_last[i] = 1 / a.table[i];
      a.by_log_x[i] *= -x[i] * a.by_last[i];
    }
  } else if (exponential) {
    BAYESSIM_SIMD
    for (int i = 0; i < n; ++i) a.table[i] = a.by_log_x[i] = -x[i], a.by_last[i] = 0;
  } else {
    BAYESSIM_SIMD
    for (int i = 0; i < n; ++i) {
      a.by_last[i] = -simd_log(1 + x[i]);
      a.table[i] = exponent * a.by_last[i] + (logarithms ? level : 0);
      a.by_log_x[i] = -exponent * x[i] / (1 + x[i]);
    }
  }
  if (!floored && !logarithms) {
    BAYESSIM_SIMD
    for (int i = 0; i < n; ++i) a.table[i] = simd_exp(a.table[i]);
  }
  const Real most = 1 / LEAST_SIMILARITY<Real>;
  const Real least = floored || !logarithms ? LEAST_SIMILARITY<Real> : -most;
  const Real nearest = shape.tau < 2 ? LEAST_SQUARED<Real> : 0;
  Real unsafe = 0;
#pragma omp simd reduction(+ : unsafe)
  for (int i = 0; i < n; ++i) {
    const bool safe = (a.table[i] > least) & (x[i] + squared[i] < most) & (squared[i] >= nearest);
    unsafe += safe ? Real(0) : Real(1);
    a.by_squared[i] = half_tau * a.by_log_x[i] / squared[i];
    a.slope[i] = 0;
  }
  if (floored && logarithms) {
    BAYESSIM_SIMD
    for (int i = 0; i < n; ++i) a.table[i] = simd_log(a.table[i]);
  }
  return unsafe;
}

// Turns `slope` from derivatives by log similarity into derivatives by squared distance.
template <typename Real>
inline void add_kernel_adjoint(bool exponential, const Shape shape, bool logarithms, int n,
                               const PairArrays<Real> a, Shape& by) {
  Real by_tau = 0, by_log_rate = 0, by_last = 0, by_level = 0;
#pragma omp simd reduction(+ : by_tau, by_log_rate, by_last, by_level)
  for (int i = 0; i < n; ++i) {
    const Real slope = a.slope[i], by_log_x = slope * a.by_log_x[i];
    by_level += slope;
    by_last += slope * a.by_last[i];
    by_log_rate += by_log_x;
    by_tau += by_log_x * a.log_squared[i];
    a.slope[i] = slope * a.by_squared[i];
  }
  by.tau += 0.5 * by_tau;
  by.rate += by_log_rate / shape.rate;
  (exponential ? by.floor : by.exponent) += by_last;
  by.level += logarithms && !exponential ? by_level : 0;
}

}  // namespace bayessim
