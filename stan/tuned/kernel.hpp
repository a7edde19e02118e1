// The two shapes that cover the built-in kernels. With x = rate * distance^tau:
//   exponential   exp(-x) + floor
//   power law     (1 + x)^(-exponent)
#pragma once

#include "selection.hpp"
#include "simd.hpp"

namespace bayessim {

struct Shape {
  bool exponential;
  double tau, rate, floor, exponent;
};

struct ShapeAdjoint {
  double tau = 0, rate = 0, floor = 0, exponent = 0;
};

// What one gradient keeps for each pair.
struct PairArrays {
  double *squared, *sums, *log_squared, *x, *log_base, *similarity, *log_similarity, *slope;
};

// Fills `similarity` and if asked its logarithm, clears `slope`, and counts underflows in `unsafe`.
inline void similarities(const Shape shape, int begin, int end, const PairArrays a,
                         bool logarithms, double& unsafe) {
  double underflows = 0;
  for (int start = begin; start < end; start += CHUNK) {
    const int stop = start + chunk_length(start, end);
    // One function a loop: short dependency chains keep the vector units busy.
    BAYESSIM_SIMD
    for (int p = start; p < stop; ++p) a.log_squared[p] = simd_log(a.squared[p]);
    BAYESSIM_SIMD
    for (int p = start; p < stop; ++p) {
      a.x[p] = shape.rate * simd_exp(0.5 * shape.tau * a.log_squared[p]);
    }
    if (shape.exponential) {
      BAYESSIM_SIMD
      for (int p = start; p < stop; ++p) a.similarity[p] = simd_exp(-a.x[p]) + shape.floor;
    } else {
      BAYESSIM_SIMD
      for (int p = start; p < stop; ++p) a.log_base[p] = simd_log(1 + a.x[p]);
      BAYESSIM_SIMD
      for (int p = start; p < stop; ++p) a.similarity[p] = simd_exp(-shape.exponent * a.log_base[p]);
    }
    if (logarithms) {
      BAYESSIM_SIMD
      for (int p = start; p < stop; ++p) a.log_similarity[p] = simd_log(a.similarity[p]);
    }
#pragma omp simd reduction(+ : underflows)
    for (int p = start; p < stop; ++p) {
      underflows += a.similarity[p] > LEAST_SIMILARITY ? 0.0 : 1.0;
      a.slope[p] = 0;
    }
  }
  unsafe += underflows;
}

// Turns `slope` from derivatives by log similarity into derivatives by squared distance.
inline void add_kernel_adjoint(const Shape shape, int begin, int end, const PairArrays a,
                               ShapeAdjoint& adjoint) {
  double by_tau = 0, by_floor = 0, by_log_rate = 0, by_exponent = 0;
  if (shape.exponential) {
#pragma omp simd reduction(+ : by_tau, by_log_rate, by_floor)
    for (int p = begin; p < end; ++p) {
      const double ratio = a.slope[p] / (a.similarity[p] * a.squared[p]);
      const double by_log_x = ratio * (shape.floor - a.similarity[p]) * a.x[p];
      by_floor += ratio * a.squared[p];
      by_log_rate += by_log_x * a.squared[p];
      by_tau += by_log_x * a.squared[p] * a.log_squared[p];
      a.slope[p] = 0.5 * shape.tau * by_log_x;
    }
  } else {
#pragma omp simd reduction(+ : by_tau, by_log_rate, by_exponent)
    for (int p = begin; p < end; ++p) {
      const double by_log_x =
          -shape.exponent * a.slope[p] * a.x[p] / ((1 + a.x[p]) * a.squared[p]);
      by_exponent -= a.slope[p] * a.log_base[p];
      by_log_rate += by_log_x * a.squared[p];
      by_tau += by_log_x * a.squared[p] * a.log_squared[p];
      a.slope[p] = 0.5 * shape.tau * by_log_x;
    }
  }
  adjoint.tau += 0.5 * by_tau;
  adjoint.rate += by_log_rate / shape.rate;
  adjoint.floor += by_floor;
  adjoint.exponent += by_exponent;
}

}  // namespace bayessim
