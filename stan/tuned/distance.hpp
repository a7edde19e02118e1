// Squared, smoothed Euclidean distances of a range of pairs, and their adjoints.
// With minkowski.hpp, the twin of functions/distance.stan.
#pragma once

#include <cmath>
#include <vector>

#include "rows.hpp"

namespace bayessim {

template <typename Real>
constexpr Real TINY = limit<Real>(1e-20, 1e-100);  // keeps gradients finite where points coincide

using Table = std::vector<std::vector<int>>;

// It points into the program's data, which outlive a reverse pass.
struct PairTable {
  int size;
  const int *row, *first, *second;  // counted from 1

  explicit PairTable(const Table& pairs)
      : size(pairs[0].size()),
        row(pairs[0].data()),
        first(pairs[1].data()),
        second(pairs[2].data()) {}
};

// Pairs for each stimulus and attention row, from which it pays to apply the weights to the
// stimuli instead of to every pair.
constexpr long DENSE = 4;

template <typename Real>
struct Space {
  Rows<Real> z, weight;
  Real rho, squared_smoothing;
  bool euclidean;  // rho is fixed at 2
  PairTable pairs;
  bool dense = euclidean && pairs.size >= DENSE * weight.rows * z.rows;
  // If dense, the stimuli as each attention row sees them, row by row.
  Rows<Real> seen{dense ? weight.rows * z.rows : 0, z.columns};

  void stretch() const {
    for (int row = 0; dense && row < weight.rows; ++row) {
      for (int k = 0; k < z.registers(); ++k) {
        auto factor = lanes(weight[row])[k];
        for (int d = 0; d < z.LANES; ++d) factor[d] = std::sqrt(factor[d]);
        for (int i = 0; i < z.rows; ++i) lanes(seen[row * z.rows + i])[k] = factor * lanes(z[i])[k];
      }
    }
  }
};

template <typename Real>
struct SpaceAdjoint {
  Rows<Real> z, weight;
  Rows<Real> pull;  // shaped as `seen`: each stimulus's sum of slope times gap, not yet weighted
  double rho = 0;

  explicit SpaceAdjoint(const Space<Real>& space)
      : z(space.z.rows, space.z.columns),
        weight(space.weight.rows, space.z.columns),
        pull(space.seen.rows, space.z.columns) {}

  // Called once, after all pairs.
  void add_pull(const Space<Real>& space) const {
    for (int row = 0; space.dense && row < weight.rows; ++row) {
      for (int k = 0; k < z.registers(); ++k) {
        const auto twice = 2 * lanes(space.weight[row])[k], origin = lanes(space.z[0])[k];
        auto sum = lanes(weight[row])[k];
        for (int i = 0; i < z.rows; ++i) {
          const auto own = lanes(pull[row * z.rows + i])[k];
          lanes(z[i])[k] += twice * own;
          sum += (lanes(space.z[i])[k] - origin) * own;
        }
        lanes(weight[row])[k] = sum;
      }
    }
  }
};

constexpr int PANEL = 4;  // registers of a row that are handled at a time

// A part of every row: so many registers of one type, from this column on.
template <typename Lanes_, int REGISTERS_>
struct Stretch {
  using Lanes = Lanes_;
  static constexpr int REGISTERS = REGISTERS_;
  int column;
};

// Calls `work` with stretches that cover a row. Each call is a function of its own, which leaves
// the compiler enough registers for its loop.
template <typename Real, typename Work>
inline void in_stretches(const Rows<Real>& rows, Work work) {
  constexpr int LANES = Rows<Real>::LANES;
#ifdef BAYESSIM_AVX512
  if constexpr (std::is_same_v<Real, float>) {
    if (rows.registers() % 2 == 0 && has_avx512()) {
      return in_panels<PANEL / 2>(rows.registers() / 2, [&](int first, auto count) {
        const NoSubnormals meanwhile;
        with_avx512([&] { work(Stretch<WideLanes, decltype(count)::value>{2 * LANES * first}); });
      });
    }
  }
#endif
  using Lanes = std::conditional_t<std::is_same_v<Real, float>, SingleLanes, DoubleLanes>;
  in_panels<PANEL>(rows.registers(), [&](int first, auto count) {
    on_this_cpu([&] { work(Stretch<Lanes, decltype(count)::value>{LANES * first}); });
  });
}

// The same, with whether the space is dense as a constant.
template <typename Real, typename Work>
inline void for_panels(const Space<Real>& space, Work work) {
  if (space.dense) return in_stretches(space.z, [&](auto x) { work(x, std::true_type()); });
  in_stretches(space.z, [&](auto x) { work(x, std::false_type()); });
}

// A stretch of each row, counted from 1. The address is kept as a number, so that it can start a
// row early. Rows are aligned as their registers are.
template <typename Lanes>
struct Panel {
  std::uintptr_t origin, stride;

  template <typename Real>
  Panel(const Rows<Real>& rows, int first_row, int column)
      : origin(reinterpret_cast<std::uintptr_t>(rows[first_row] + column) -
               rows.width * sizeof(Real)),
        stride(rows.width * sizeof(Real)) {}
  Lanes* at(std::uintptr_t bytes) const { return reinterpret_cast<Lanes*>(origin + bytes); }
  Lanes* operator[](unsigned row) const { return at(row * stride); }
};

// Adds the sum of each of four registers to four values.
inline void add_sums(const DoubleLanes* x, double* into) {
  auto twos = [](const DoubleLanes& a, const DoubleLanes& b, DoubleLanes& sum) {
    sum = DoubleLanes{a[0], b[0], a[2], b[2]} + DoubleLanes{a[1], b[1], a[3], b[3]};
  };
  DoubleLanes a, b;
  twos(x[0], x[1], a), twos(x[2], x[3], b);
  *lanes(into) += DoubleLanes{a[0], a[1], b[0], b[1]} + DoubleLanes{a[2], a[3], b[2], b[3]};
}

inline void add_sums(const SingleLanes* x, float* into) {
  auto twos = [](const SingleLanes& a, const SingleLanes& b, SingleLanes& sum) {
    sum = SingleLanes{a[0], a[2], b[0], b[2], a[4], a[6], b[4], b[6]} +
          SingleLanes{a[1], a[3], b[1], b[3], a[5], a[7], b[5], b[7]};
  };
  SingleLanes a, b, c;
  twos(x[0], x[1], a), twos(x[2], x[3], b), twos(a, b, c);
  typedef float Four __attribute__((vector_size(16), aligned(4)));
  *reinterpret_cast<Four*>(into) += Four{c[0], c[1], c[2], c[3]} + Four{c[4], c[5], c[6], c[7]};
}

inline void add_sums(const WideLanes* x, float* into) {
  SingleLanes folded[4];
#pragma GCC unroll 4
  for (int i = 0; i < 4; ++i) {
    const WideLanes& a = x[i];
    folded[i] = SingleLanes{a[0], a[1], a[2], a[3], a[4], a[5], a[6], a[7]} +
                SingleLanes{a[8], a[9], a[10], a[11], a[12], a[13], a[14], a[15]};
  }
  add_sums(folded, into);
}

// Adds to `squared`, which starts at the first of these pairs and has room for three more.
template <typename Real>
inline void add_euclidean_squares(const Space<Real>& space, int begin, int end, Real* squared) {
  for_panels(space, [&](auto stretch, auto dense) {
    using Lanes = typename decltype(stretch)::Lanes;
    constexpr int REGISTERS = decltype(stretch)::REGISTERS;
    const PairTable pairs = space.pairs;
    const Panel<Lanes> z(dense ? space.seen : space.z, 0, stretch.column);
    const Panel<Lanes> weights(space.weight, 0, stretch.column);
    const unsigned count = space.z.rows;
    auto add_four = [&](long p, long left, Real* into) {
      Lanes sum[4] = {};
#pragma GCC unroll 4
      for (long i = 0; i < 4; ++i) {
        if (i >= left) continue;
        const unsigned row = pairs.row[p + i], base = dense ? (row - 1) * count : 0;
        const auto *a = z[base + pairs.first[p + i]], *b = z[base + pairs.second[p + i]];
        const auto* weight = weights.at(row * z.stride);
#pragma GCC unroll 4
        for (int k = 0; k < REGISTERS; ++k) {
          const Lanes gap = a[k] - b[k], term = (dense ? gap : weight[k] * gap) * gap;
          sum[i] = k ? sum[i] + term : term;
        }
      }
      add_sums(sum, into);
    };
    long p = begin;
    Real* into = squared;
    for (const long last = end - 4; p <= last; p += 4, into += 4) add_four(p, 4, into);
    if (p < end) add_four(p, end - p, into);
  });
}

// `slope` is the target's derivative by each squared distance of the whole table.
template <typename Real>
inline void add_euclidean_adjoint(const Space<Real>& space, int begin, int end, const Real* slope,
                                  const SpaceAdjoint<Real>& adjoint) {
  for_panels(space, [&](auto stretch, auto dense) {
    using Lanes = typename decltype(stretch)::Lanes;
    constexpr int REGISTERS = decltype(stretch)::REGISTERS;
    const PairTable pairs = space.pairs;
    const Panel<Lanes> z(space.z, 0, stretch.column), weights(space.weight, 0, stretch.column);
    const Panel<Lanes> by_weight(adjoint.weight, 0, stretch.column);
    const Real* factors = slope;
    // A run is of pairs that share what stays in registers: the weights and, if dense, the first
    // stimulus. In a sparse table that changes too often for the processor to foresee a run's end.
    for (long p = begin, stop = end; p < stop;) {
      const int row = pairs.row[p], first = pairs.first[p];
      const Panel<Lanes> into(dense ? adjoint.pull : adjoint.z, dense * (row - 1) * space.z.rows,
                              stretch.column);
      Lanes held[REGISTERS], sum[REGISTERS] = {};
#pragma GCC unroll 4
      for (int k = 0; k < REGISTERS; ++k) held[k] = dense ? z[first][k] : 2 * weights[row][k];
      auto in_run = [&](long q) {
        return q < stop && pairs.row[q] == row && (!dense || pairs.first[q] == first);
      };
      auto add = [&](std::uintptr_t a, std::uintptr_t b, Real factor) {
#pragma GCC unroll 4
        for (int k = 0; k < REGISTERS; ++k) {
          const Lanes gap = (dense ? held[k] : z.at(a)[k]) - z.at(b)[k], force = factor * gap;
          sum[k] += dense ? force : force * gap;
          if (!dense) into.at(a)[k] += held[k] * force;
          into.at(b)[k] -= dense ? force : held[k] * force;
        }
      };
      auto four_in_run = [&](long q) {
        const int* next = pairs.row + q;
        return q + 3 < stop && next[0] == row && next[1] == row && next[2] == row && next[3] == row;
      };
      for (; !dense && four_in_run(p); p += 4) {
        unsigned a[4], b[4];
#pragma GCC unroll 4
        for (int i = 0; i < 4; ++i) a[i] = pairs.first[p + i], b[i] = pairs.second[p + i];
#pragma GCC unroll 4
        for (int i = 0; i < 4; ++i) add(a[i] * z.stride, b[i] * z.stride, factors[p + i]);
      }
      for (; in_run(p); ++p) {
        add(unsigned(pairs.first[p]) * z.stride, unsigned(pairs.second[p]) * z.stride, factors[p]);
      }
      auto* own = dense ? into[first] : by_weight[row];
#pragma GCC unroll 4
      for (int k = 0; k < REGISTERS; ++k) own[k] += sum[k];
    }
  });
}

}  // namespace bayessim
