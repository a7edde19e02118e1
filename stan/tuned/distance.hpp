// Squared, smoothed Minkowski distances of a range of pairs, and their adjoints.
// Twin of functions/distance.stan.
#pragma once

#include <type_traits>
#include <vector>

#include "simd.hpp"

namespace bayessim {

constexpr double TINY = 1e-100;  // keeps gradients finite where two points coincide

// A matrix stored by rows that are padded with zeros to whole vector registers.
struct Rows {
  static constexpr int LANES = 4;
  int rows, columns, width;
  std::vector<double> values;

  Rows(int rows, int columns)
      : rows(rows),
        columns(columns),
        width((columns + LANES - 1) / LANES * LANES),
        values(static_cast<std::size_t>(rows) * width) {}
  double* operator[](int row) { return values.data() + static_cast<std::size_t>(row) * width; }
  const double* operator[](int row) const { return const_cast<Rows&>(*this)[row]; }
};

struct Space {
  Rows z, weight;
  double rho, squared_smoothing;
  bool euclidean;                   // rho is fixed at 2
  const int *row, *first, *second;  // the pair table, counted from 1
};

struct SpaceAdjoint {
  Rows z, weight;
  double rho = 0;
};

typedef double Lanes __attribute__((vector_size(8 * Rows::LANES), aligned(8), may_alias));

inline Lanes* lanes(double* values) { return reinterpret_cast<Lanes*>(values); }
inline const Lanes* lanes(const double* values) { return reinterpret_cast<const Lanes*>(values); }

// Calls `work` with the registers that a row takes, as a constant where it is small: the loops
// over a row then unroll, and the first stimulus of a run of pairs stays in registers.
template <typename Work>
inline void with_row_length(int width, Work work) {
  switch (width / Rows::LANES) {
    case 1: return work(std::integral_constant<int, 1>());
    case 2: return work(std::integral_constant<int, 2>());
    case 3: return work(std::integral_constant<int, 3>());
    case 4: return work(std::integral_constant<int, 4>());
    default: return work(width / Rows::LANES);
  }
}

constexpr int MAX_ROW_LENGTH = 64 / Rows::LANES;  // the package allows 64 dimensions

// Each sum is of one register's lanes, plus `offset`.
inline void sum_lanes(const double* lanes, int n, double offset, double* __restrict sums) {
  BAYESSIM_SIMD
  for (int i = 0; i < n; ++i) {
    sums[i] = (lanes[4 * i] + lanes[4 * i + 1]) + (lanes[4 * i + 2] + lanes[4 * i + 3]) + offset;
  }
}

inline void euclidean_sums(const Space& space, int begin, int end, double* sums) {
  with_row_length(space.z.width, [&](auto registers) {
    const int length = registers;
    const Lanes *z = lanes(space.z[0]), *weight = lanes(space.weight[0]);
    const int *rows = space.row, *firsts = space.first, *second = space.second;
    for (int start = begin; start < end; start += CHUNK) {
      const int stop = start + chunk_length(start, end);
      alignas(64) double partial[CHUNK * Rows::LANES];
      for (int p = start; p < stop;) {
        const int row = rows[p], first = firsts[p];
        Lanes a[MAX_ROW_LENGTH], w[MAX_ROW_LENGTH];
#pragma GCC unroll 4
        for (int k = 0; k < length; ++k) {
          a[k] = z[(first - 1) * length + k];
          w[k] = weight[(row - 1) * length + k];
        }
        for (; p < stop && firsts[p] == first && rows[p] == row; ++p) {
          const Lanes* b = z + (second[p] - 1L) * length;
          Lanes sum = {};
#pragma GCC unroll 4
          for (int k = 0; k < length; ++k) {
            const Lanes gap = a[k] - b[k];
            sum += w[k] * gap * gap;
          }
          lanes(partial)[p - start] = sum;
        }
      }
      sum_lanes(partial, stop - start, TINY + space.squared_smoothing, sums + start);
    }
  });
}

inline void add_euclidean_adjoint(const Space& space, int begin, int end, const double* slope,
                                  SpaceAdjoint& adjoint) {
  with_row_length(space.z.width, [&](auto registers) {
    const int length = registers;
    const Lanes* z = lanes(space.z[0]);
    Lanes* z_adjoint = lanes(adjoint.z[0]);
    const int *rows = space.row, *firsts = space.first, *second = space.second;
    for (int p = begin; p < end;) {
      const int row = rows[p], first = firsts[p];
      const Lanes* w = lanes(space.weight[row - 1]);
      Lanes a[MAX_ROW_LENGTH], twice_w[MAX_ROW_LENGTH];
      Lanes pull[MAX_ROW_LENGTH], spread[MAX_ROW_LENGTH];
#pragma GCC unroll 4
      for (int k = 0; k < length; ++k) {
        a[k] = z[(first - 1) * length + k];
        twice_w[k] = 2 * w[k];
        pull[k] = spread[k] = Lanes{};
      }
      for (; p < end && firsts[p] == first && rows[p] == row; ++p) {
        const long b = (second[p] - 1L) * length;
        const double factor = slope[p];
#pragma GCC unroll 4
        for (int k = 0; k < length; ++k) {
          const Lanes gap = a[k] - z[b + k], force = factor * gap;
          pull[k] += force;
          spread[k] += force * gap;
          z_adjoint[b + k] -= twice_w[k] * force;
        }
      }
#pragma GCC unroll 4
      for (int k = 0; k < length; ++k) {
        z_adjoint[(first - 1) * length + k] += twice_w[k] * pull[k];
        lanes(adjoint.weight[row - 1])[k] += spread[k];
      }
    }
  });
}

// The part that one register's dimensions take in the Minkowski sums of a chunk of pairs.
struct MinkowskiTerms {
  static constexpr int SIZE = CHUNK * Rows::LANES;
  alignas(64) double gap[SIZE], weight[SIZE], log_gap[SIZE], power[SIZE];

  void compute(const Space& space, int start, int n, int k) {
    const Lanes *z = lanes(space.z[0]) + k, *w = lanes(space.weight[0]) + k;
    const int *row = space.row + start, *first = space.first + start, *second = space.second + start;
    const long length = space.z.width / Rows::LANES;
    for (int i = 0; i < n; ++i) {
      lanes(gap)[i] = z[(first[i] - 1) * length] - z[(second[i] - 1) * length];
      lanes(weight)[i] = w[(row[i] - 1) * length];
    }
    const double rho = space.rho;
    BAYESSIM_SIMD
    for (int i = 0; i < n * Rows::LANES; ++i) log_gap[i] = 0.5 * simd_log(gap[i] * gap[i] + TINY);
    BAYESSIM_SIMD
    for (int i = 0; i < n * Rows::LANES; ++i) {
      // Far above the subnormal numbers, on which products are a hundred times slower.
      power[i] = simd_exp(rho * log_gap[i] < -400 ? -400 : rho * log_gap[i]);
    }
  }
};

// Fills `squared`. Unless the space is Euclidean, `sums` keeps what the adjoint needs.
inline void squared_distances(const Space& space, int begin, int end, double* squared,
                              double* sums) {
  if (space.euclidean) return euclidean_sums(space, begin, end, squared);
  const double exponent = 2 / space.rho, smoothing = space.squared_smoothing;
  MinkowskiTerms terms;
  for (int start = begin; start < end; start += CHUNK) {
    const int n = chunk_length(start, end);
    alignas(64) double partial[MinkowskiTerms::SIZE] = {};
    for (int k = 0; k < space.z.width / Rows::LANES; ++k) {
      terms.compute(space, start, n, k);
      BAYESSIM_SIMD
      for (int i = 0; i < n * Rows::LANES; ++i) partial[i] += terms.weight[i] * terms.power[i];
    }
    sum_lanes(partial, n, TINY, sums + start);
    BAYESSIM_SIMD
    for (int p = start; p < start + n; ++p) {
      squared[p] = simd_exp(exponent * simd_log(sums[p])) + smoothing;
    }
  }
}

// `slope` is the target's derivative by each squared distance.
inline void add_distance_adjoint(const Space& space, int begin, int end, const double* slope,
                                 const double* sums, SpaceAdjoint& adjoint) {
  if (space.euclidean) return add_euclidean_adjoint(space, begin, end, slope, adjoint);
  const double rho = space.rho, exponent = 2 / rho;
  const long length = space.z.width / Rows::LANES;
  double by_rho = 0;
  MinkowskiTerms terms;
  alignas(64) double by_sum[CHUNK], by_weight[MinkowskiTerms::SIZE], by_gap[MinkowskiTerms::SIZE];
  for (int start = begin; start < end; start += CHUNK) {
    const int n = chunk_length(start, end);
    const int *row = space.row + start, *first = space.first + start, *second = space.second + start;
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
      for (int i = 0; i < n * Rows::LANES; ++i) {
        const double by_log_power = by_weight[i] * terms.weight[i];
        by_gap[i] = by_log_power * rho * terms.gap[i] / (terms.gap[i] * terms.gap[i] + TINY);
        by_rho += by_log_power * terms.log_gap[i];
      }
      Lanes *z = lanes(adjoint.z[0]) + k, *weight = lanes(adjoint.weight[0]) + k;
      for (int i = 0; i < n; ++i) {
        z[(first[i] - 1) * length] += lanes(by_gap)[i];
        z[(second[i] - 1) * length] -= lanes(by_gap)[i];
        weight[(row[i] - 1) * length] += lanes(by_weight)[i];
      }
    }
  }
  adjoint.rho += by_rho;
}

inline void distances_step(const Space& space, int begin, int end, double* squared, double* sums) {
  on_this_cpu([&] { squared_distances(space, begin, end, squared, sums); });
}

inline void distances_adjoint_step(const Space& space, int begin, int end, const double* slope,
                                   const double* sums, SpaceAdjoint& adjoint) {
  on_this_cpu([&] { add_distance_adjoint(space, begin, end, slope, sums, adjoint); });
}

}  // namespace bayessim
