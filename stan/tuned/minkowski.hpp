// What distance.hpp does, for any other exponent than 2. In double precision alone.
#pragma once

#include "distance.hpp"

namespace bayessim {

// The part that one register's dimensions take in the Minkowski sums of a chunk of pairs.
struct MinkowskiTerms {
  static constexpr int SIZE = 4 * CHUNK;
  alignas(64) double gap[SIZE], weight[SIZE], log_gap[SIZE], power[SIZE];

  void compute(const Space<double>& space, int start, int n, int k) {
    const DoubleLanes *z = lanes(space.z[0]) + k, *w = lanes(space.weight[0]) + k;
    const PairTable& pairs = space.pairs;
    const int *row = pairs.row + start, *first = pairs.first + start,
              *second = pairs.second + start;
    const long length = space.z.registers();
    for (int i = 0; i < n; ++i) {
      lanes(gap)[i] = z[(first[i] - 1) * length] - z[(second[i] - 1) * length];
      lanes(weight)[i] = w[(row[i] - 1) * length];
    }
    const double rho = space.rho;
    BAYESSIM_SIMD
    for (int i = 0; i < 4 * n; ++i) log_gap[i] = 0.5 * simd_log(gap[i] * gap[i] + TINY<double>);
    BAYESSIM_SIMD
    for (int i = 0; i < 4 * n; ++i) power[i] = simd_exp(rho * log_gap[i]);
  }
};

// For at most CHUNK pairs. `sums` keeps, for the whole table, what the adjoint needs.
inline void minkowski_squares(const Space<double>& space, int start, int stop, double* squared,
                              double* sums) {
  const double exponent = 2 / space.rho, smoothing = space.squared_smoothing;
  const int n = stop - start;
  MinkowskiTerms terms;
  alignas(64) double fours[MinkowskiTerms::SIZE] = {};
  for (int k = 0; k < space.z.registers(); ++k) {
    terms.compute(space, start, n, k);
    BAYESSIM_SIMD
    for (int i = 0; i < 4 * n; ++i) fours[i] += terms.weight[i] * terms.power[i];
  }
  std::fill_n(sums + start, n, TINY<double>);
  for (int i = 0; i < 4 * n; ++i) sums[start + i / 4] += fours[i];
  BAYESSIM_SIMD
  for (int i = 0; i < n; ++i) {
    squared[i] = simd_exp(exponent * simd_log(sums[start + i])) + smoothing;
  }
}

inline void add_minkowski_adjoint(const Space<double>& space, int begin, int end,
                                  const double* slope, const double* sums,
                                  SpaceAdjoint<double>& adjoint) {
  const double rho = space.rho, exponent = 2 / rho;
  const long length = space.z.registers();
  double by_rho = 0;
  MinkowskiTerms terms;
  alignas(64) double by_sum[CHUNK], by_weight[MinkowskiTerms::SIZE], by_gap[MinkowskiTerms::SIZE];
  for (int start = begin; start < end; start += CHUNK) {
    const int n = chunk_length(start, end);
    const PairTable& pairs = space.pairs;
    const int *row = pairs.row + start, *first = pairs.first + start,
              *second = pairs.second + start;
#pragma omp simd reduction(+ : by_rho)
    for (int i = 0; i < n; ++i) {
      const double log_sum = simd_log(sums[start + i]);
      const double by_log_sum = slope[start + i] * exponent * simd_exp(exponent * log_sum);
      by_sum[i] = by_log_sum / sums[start + i];
      by_rho -= by_log_sum * log_sum * (0.5 * exponent);
    }
    for (int k = 0; k < length; ++k) {
      terms.compute(space, start, n, k);
      for (int i = 0; i < n; ++i) lanes(by_weight)[i] = by_sum[i] * lanes(terms.power)[i];
#pragma omp simd reduction(+ : by_rho)
      for (int i = 0; i < 4 * n; ++i) {
        const double by_log_power = by_weight[i] * terms.weight[i], gap = terms.gap[i];
        by_gap[i] = by_log_power * rho * gap / (gap * gap + TINY<double>);
        by_rho += by_log_power * terms.log_gap[i];
      }
      DoubleLanes *z = lanes(adjoint.z[0]) + k, *weight = lanes(adjoint.weight[0]) + k;
      for (int i = 0; i < n; ++i) {
        z[(first[i] - 1) * length] += lanes(by_gap)[i];
        z[(second[i] - 1) * length] -= lanes(by_gap)[i];
        weight[(row[i] - 1) * length] += lanes(by_weight)[i];
      }
    }
  }
  adjoint.rho += by_rho;
}

}  // namespace bayessim
