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

inline void euclidean_sums(const Space& space, int begin, int end, double* __restrict sums) {
  with_row_length(space.z.width, [&](auto registers) {
    const int length = registers;
    const Lanes* z = reinterpret_cast<const Lanes*>(space.z[0]);
    const Lanes* weight = reinterpret_cast<const Lanes*>(space.weight[0]);
    const int *row = space.row, *first = space.first, *second = space.second;
    for (int start = begin; start < end; start += CHUNK) {
      const int n = chunk_length(start, end);
      alignas(64) double partial[CHUNK * Rows::LANES];
      for (int i = 0, p = start; i < n; ++i, ++p) {
        const Lanes *a = z + (first[p] - 1) * length, *b = z + (second[p] - 1) * length;
        const Lanes* w = weight + (row[p] - 1) * length;
        Lanes sum = {};
#pragma GCC unroll 4
        for (int k = 0; k < length; ++k) {
          const Lanes gap = a[k] - b[k];
          sum += w[k] * gap * gap;
        }
        reinterpret_cast<Lanes*>(partial)[i] = sum;
      }
      BAYESSIM_SIMD
      for (int i = 0; i < n; ++i) {
        sums[start + i] = (partial[4 * i] + partial[4 * i + 1]) +
                          (partial[4 * i + 2] + partial[4 * i + 3]) +
                          (TINY + space.squared_smoothing);
      }
    }
  });
}

inline void add_euclidean_adjoint(const Space& space, int begin, int end, const double* slope,
                                  SpaceAdjoint& adjoint) {
  with_row_length(space.z.width, [&](auto registers) {
    const int length = registers;
    const Lanes* z = reinterpret_cast<const Lanes*>(space.z[0]);
    Lanes* z_adjoint = reinterpret_cast<Lanes*>(adjoint.z[0]);
    const int *rows = space.row, *firsts = space.first, *second = space.second;
    for (int p = begin; p < end;) {
      const int row = rows[p], first = firsts[p];
      const Lanes* w = reinterpret_cast<const Lanes*>(space.weight[row - 1]);
      Lanes a[MAX_ROW_LENGTH], twice_w[MAX_ROW_LENGTH], pull[MAX_ROW_LENGTH], spread[MAX_ROW_LENGTH];
#pragma GCC unroll 4
      for (int k = 0; k < length; ++k) {
        a[k] = z[(first - 1) * length + k];
        twice_w[k] = 2 * w[k];
        pull[k] = spread[k] = Lanes{};
      }
      for (; p < end && firsts[p] == first && rows[p] == row; ++p) {
        const int b = (second[p] - 1) * length;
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
        reinterpret_cast<Lanes*>(adjoint.weight[row - 1])[k] += spread[k];
      }
    }
  });
}

// One dimension's part in the Minkowski sums of a chunk of pairs.
struct MinkowskiTerms {
  alignas(64) double gap[CHUNK], weight[CHUNK], log_gap[CHUNK], power[CHUNK];

  void compute(const Space& space, int start, int n, int d) {
    for (int i = 0, p = start; i < n; ++i, ++p) {
      gap[i] = space.z[space.first[p] - 1][d] - space.z[space.second[p] - 1][d];
      weight[i] = space.weight[space.row[p] - 1][d];
    }
    const double rho = space.rho;
    BAYESSIM_SIMD
    for (int i = 0; i < n; ++i) log_gap[i] = 0.5 * simd_log(gap[i] * gap[i] + TINY);
    BAYESSIM_SIMD
    for (int i = 0; i < n; ++i) power[i] = simd_exp(rho * log_gap[i]);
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
    double* sum = sums + start;
    for (int i = 0; i < n; ++i) sum[i] = TINY;
    for (int d = 0; d < space.z.columns; ++d) {
      terms.compute(space, start, n, d);
      BAYESSIM_SIMD
      for (int i = 0; i < n; ++i) sum[i] += terms.weight[i] * terms.power[i];
    }
    BAYESSIM_SIMD
    for (int i = 0; i < n; ++i) {
      squared[start + i] = simd_exp(exponent * simd_log(sum[i])) + smoothing;
    }
  }
}

// `slope` is the target's derivative by each squared distance.
inline void add_distance_adjoint(const Space& space, int begin, int end, const double* slope,
                                 const double* sums, SpaceAdjoint& adjoint) {
  if (space.euclidean) return add_euclidean_adjoint(space, begin, end, slope, adjoint);
  const double rho = space.rho, exponent = 2 / rho;
  double by_rho = 0;
  MinkowskiTerms terms;
  alignas(64) double by_sum[CHUNK], by_gap[CHUNK];
  for (int start = begin; start < end; start += CHUNK) {
    const int n = chunk_length(start, end);
#pragma omp simd reduction(+ : by_rho)
    for (int i = 0; i < n; ++i) {
      const double log_sum = simd_log(sums[start + i]);
      const double by_log_sum = slope[start + i] * exponent * simd_exp(exponent * log_sum);
      by_sum[i] = by_log_sum / sums[start + i];
      by_rho -= by_log_sum * log_sum * (0.5 * exponent);
    }
    for (int d = 0; d < space.z.columns; ++d) {
      terms.compute(space, start, n, d);
#pragma omp simd reduction(+ : by_rho)
      for (int i = 0; i < n; ++i) {
        const double by_log_power = by_sum[i] * terms.power[i] * terms.weight[i];
        by_gap[i] = by_log_power * rho * terms.gap[i] / (terms.gap[i] * terms.gap[i] + TINY);
        by_rho += by_log_power * terms.log_gap[i];
      }
      for (int i = 0, p = start; i < n; ++i, ++p) {
        adjoint.z[space.first[p] - 1][d] += by_gap[i];
        adjoint.z[space.second[p] - 1][d] -= by_gap[i];
        adjoint.weight[space.row[p] - 1][d] += by_sum[i] * terms.power[i];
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
