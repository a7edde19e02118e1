// Squared, smoothed Minkowski distances of a range of pairs, and their adjoints.
// Twin of functions/distance.stan.
#pragma once

#include <cmath>
#include <type_traits>
#include <vector>

#include "memory.hpp"
#include "simd.hpp"

namespace bayessim {

constexpr double TINY = 1e-100;  // keeps gradients finite where two points coincide

// A matrix stored by rows that are padded with zeros to whole vector registers.
struct Rows {
  static constexpr int LANES = 4;
  int rows, columns, width;
  AlignedValues values;

  Rows(int rows, int columns)
      : rows(rows),
        columns(columns),
        width((columns + LANES - 1) / LANES * LANES),
        values(static_cast<std::size_t>(rows) * width) {}
  double* operator[](int row) { return values.data() + static_cast<std::size_t>(row) * width; }
  const double* operator[](int row) const { return const_cast<Rows&>(*this)[row]; }
};

struct PairTable {
  int size;
  const int *row, *first, *second;  // counted from 1
};

// Pairs for each stimulus and attention row, from which it pays to apply the weights to the
// stimuli instead of to every pair.
constexpr long DENSE = 4;

struct Space {
  Rows z, weight;
  double rho, squared_smoothing;
  bool euclidean;  // rho is fixed at 2
  PairTable pairs;
  bool dense = euclidean && pairs.size >= DENSE * weight.rows * z.rows;
  Rows seen = stretched();  // if dense, the stimuli as each attention row sees them, row by row

  Rows stretched() const {
    Rows result(dense ? weight.rows * z.rows : 0, z.columns);
    std::vector<double> factor(z.columns);
    for (int row = 0; dense && row < weight.rows; ++row) {
      for (int d = 0; d < z.columns; ++d) factor[d] = std::sqrt(weight[row][d]);
      for (int i = 0; i < z.rows; ++i) {
        for (int d = 0; d < z.columns; ++d) result[row * z.rows + i][d] = factor[d] * z[i][d];
      }
    }
    return result;
  }
};

struct SpaceAdjoint {
  Rows z, weight;
  Rows pull;  // shaped as `seen`: each stimulus's sum of slope times gap, not yet weighted
  double rho = 0;

  explicit SpaceAdjoint(const Space& space)
      : z(space.z.rows, space.z.columns),
        weight(space.weight.rows, space.z.columns),
        pull(space.seen.rows, space.z.columns) {}

  // Called once, after all pairs.
  void add_pull(const Space& space) {
    for (int row = 0; space.dense && row < weight.rows; ++row) {
      for (int i = 0; i < z.rows; ++i) {
        const double* own = pull[row * z.rows + i];
        for (int d = 0; d < z.columns; ++d) {
          z[i][d] += 2 * space.weight[row][d] * own[d];
          weight[row][d] += (space.z[i][d] - space.z[0][d]) * own[d];
        }
      }
    }
  }
};

// A vector may alias its own elements. `may_alias` would make every store reload all pointers.
typedef double Lanes __attribute__((vector_size(8 * Rows::LANES), aligned(8)));

inline Lanes* lanes(double* values) { return reinterpret_cast<Lanes*>(values); }
inline const Lanes* lanes(const double* values) { return reinterpret_cast<const Lanes*>(values); }

constexpr int PANEL = 4;  // registers of a row that are handled at a time

// Calls `work(first register, registers, dense)` for each panel of a row, the last two as
// constants: the loops then unroll, and the first stimulus of a run of pairs stays in registers.
template <typename Work>
inline void for_panels(const Space& space, Work work) {
  auto panels = [&](auto dense) {
    for (int k = 0, length = space.z.width / Rows::LANES; k < length; k += PANEL) {
      switch (length - k) {
        case 1: work(k, std::integral_constant<int, 1>(), dense); break;
        case 2: work(k, std::integral_constant<int, 2>(), dense); break;
        case 3: work(k, std::integral_constant<int, 3>(), dense); break;
        default: work(k, std::integral_constant<int, PANEL>(), dense);
      }
    }
  };
  space.dense ? panels(std::true_type()) : panels(std::false_type());
}

// Each sum is of one register's lanes, plus `offset`.
inline void sum_lanes(const double* lanes, int n, double offset, double* __restrict sums) {
  BAYESSIM_SIMD
  for (int i = 0; i < n; ++i) {
    sums[i] = (lanes[4 * i] + lanes[4 * i + 1]) + (lanes[4 * i + 2] + lanes[4 * i + 3]) + offset;
  }
}

// A run is of pairs that share what stays in registers: the weights and, if dense, the first
// stimulus. In a sparse table that changes too often for the processor to foresee a run's end.
inline bool in_run(const PairTable pairs, int p, int row, int first, bool dense) {
  return pairs.row[p] == row && (!dense || pairs.first[p] == first);
}

inline void euclidean_sums(const Space& space, int begin, int end, double* sums) {
  const PairTable pairs = space.pairs;
  const long length = space.z.width / Rows::LANES;
  for (int start = begin; start < end; start += CHUNK) {
    const int stop = start + chunk_length(start, end);
    alignas(64) double partial[CHUNK * Rows::LANES];
    for_panels(space, [&](int offset, auto panel, auto dense) {
      constexpr int registers = decltype(panel)::value;
      for (int p = start; p < stop;) {
        const int row = pairs.row[p], first = pairs.first[p];
        const Lanes* z = lanes(dense ? space.seen[(row - 1) * space.z.rows] : space.z[0]) + offset;
        Lanes held[PANEL];
#pragma GCC unroll 4
        for (int k = 0; k < registers; ++k) {
          held[k] = dense ? z[(first - 1) * length + k] : lanes(space.weight[row - 1])[offset + k];
        }
        for (; p < stop && in_run(pairs, p, row, first, dense); ++p) {
          const Lanes *a = z + (pairs.first[p] - 1L) * length;
          const Lanes *b = z + (pairs.second[p] - 1L) * length;
          Lanes sum = offset ? lanes(partial)[p - start] : Lanes{};
#pragma GCC unroll 4
          for (int k = 0; k < registers; ++k) {
            const Lanes gap = (dense ? held[k] : a[k]) - b[k];
            sum += (dense ? gap : held[k] * gap) * gap;
          }
          lanes(partial)[p - start] = sum;
        }
      }
    });
    sum_lanes(partial, stop - start, TINY + space.squared_smoothing, sums + start);
  }
}

inline void add_euclidean_adjoint(const Space& space, int begin, int end, const double* slope,
                                  SpaceAdjoint& adjoint) {
  const PairTable pairs = space.pairs;
  const long length = space.z.width / Rows::LANES;
  for_panels(space, [&](int offset, auto panel, auto dense) {
    constexpr int registers = decltype(panel)::value;
    const Lanes* z = lanes(space.z[0]) + offset;
    for (int p = begin; p < end;) {
      const int row = pairs.row[p], first = pairs.first[p];
      Lanes* into = lanes(dense ? adjoint.pull[(row - 1) * space.z.rows] : adjoint.z[0]) + offset;
      Lanes held[PANEL], sum[PANEL];  // the first stimulus and its pull, or weights and theirs
#pragma GCC unroll 4
      for (int k = 0; k < registers; ++k) {
        held[k] = dense ? z[(first - 1) * length + k] : 2 * lanes(space.weight[row - 1])[offset + k];
        sum[k] = Lanes{};
      }
      for (; p < end && in_run(pairs, p, row, first, dense); ++p) {
        const long a = (pairs.first[p] - 1L) * length, b = (pairs.second[p] - 1L) * length;
        const double factor = slope[p];
#pragma GCC unroll 4
        for (int k = 0; k < registers; ++k) {
          const Lanes gap = (dense ? held[k] : z[a + k]) - z[b + k], force = factor * gap;
          sum[k] += dense ? force : force * gap;
          if (!dense) into[a + k] += held[k] * force;
          into[b + k] -= dense ? force : held[k] * force;
        }
      }
      Lanes* own = dense ? into + (first - 1) * length : lanes(adjoint.weight[row - 1]) + offset;
#pragma GCC unroll 4
      for (int k = 0; k < registers; ++k) own[k] += sum[k];
    }
  });
}

// The part that one register's dimensions take in the Minkowski sums of a chunk of pairs.
struct MinkowskiTerms {
  static constexpr int SIZE = CHUNK * Rows::LANES;
  alignas(64) double gap[SIZE], weight[SIZE], log_gap[SIZE], power[SIZE];

  void compute(const Space& space, int start, int n, int k) {
    const Lanes *z = lanes(space.z[0]) + k, *w = lanes(space.weight[0]) + k;
    const PairTable& pairs = space.pairs;
    const int *row = pairs.row + start, *first = pairs.first + start, *second = pairs.second + start;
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
    const PairTable& pairs = space.pairs;
    const int *row = pairs.row + start, *first = pairs.first + start, *second = pairs.second + start;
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
