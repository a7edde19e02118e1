// Matrices by rows of whole vector registers, and their product.
#pragma once

#include "memory.hpp"
#include "simd.hpp"

namespace bayessim {

// A vector may alias its own elements. `may_alias` would make every store reload all pointers.
typedef double DoubleLanes __attribute__((vector_size(32), aligned(8)));
typedef float SingleLanes __attribute__((vector_size(32), aligned(4)));
typedef float WideLanes __attribute__((vector_size(64), aligned(4)));  // for AVX-512 alone

inline DoubleLanes* lanes(double* values) { return reinterpret_cast<DoubleLanes*>(values); }
inline SingleLanes* lanes(float* values) { return reinterpret_cast<SingleLanes*>(values); }

// It starts as zeros, which also pad each row.
template <typename Real>
struct Rows {
  static constexpr int LANES = 32 / sizeof(Real);
  int rows, columns, width;
  Buffer<Real> values;

  Rows(int rows, int columns)
      : rows(rows),
        columns(columns),
        width((columns + LANES - 1) / LANES * LANES),
        values(static_cast<std::size_t>(rows) * width) {
    values.clear();
  }
  int registers() const { return width / LANES; }
  Real* operator[](int row) const { return values.data() + static_cast<std::size_t>(row) * width; }
};

template <int N>
using Constant = std::integral_constant<int, N>;

// Calls `work(first, count)` for stretches of at most MOST, the count as a constant, so that the
// loops over it unroll and their sums stay in registers.
template <int MOST, typename Work>
inline void in_panels(int length, Work work, int first = 0) {
  for (; first + MOST <= length; first += MOST) work(first, Constant<MOST>());
  if constexpr (MOST > 1) in_panels<MOST - 1>(length, work, first);
}

// Each row of `into` gains the same row of `left` times `right`, whose first `inner` rows count.
// `row_step` and `inner_step` walk through `left`, which can therefore be read as transposed.
inline void add_product(const double* left, long row_step, long inner_step,
                        const Rows<double>& right, int rows, int inner, const Rows<double>& into) {
  auto block = [&](int row, auto height) {
    in_panels<3>(right.registers(), [&](int first, auto length) {
      constexpr int HEIGHT = decltype(height)::value, LENGTH = decltype(length)::value;
      DoubleLanes sum[HEIGHT][LENGTH] = {};
      for (int j = 0; j < inner; ++j) {
        const DoubleLanes* other = lanes(right[j]) + first;
#pragma GCC unroll 4
        for (int i = 0; i < HEIGHT; ++i) {
          const double factor = left[(row + i) * row_step + j * inner_step];
#pragma GCC unroll 3
          for (int k = 0; k < LENGTH; ++k) sum[i][k] += factor * other[k];
        }
      }
#pragma GCC unroll 4
      for (int i = 0; i < HEIGHT; ++i) {
#pragma GCC unroll 3
        for (int k = 0; k < LENGTH; ++k) lanes(into[row + i])[first + k] += sum[i][k];
      }
    });
  };
  int row = 0;
  for (; row + 4 <= rows; row += 4) block(row, Constant<4>());
  for (; row < rows; ++row) block(row, Constant<1>());
}

// Compiled once for each CPU, and not into every caller.
__attribute__((noinline)) inline void product_step(const double* left, long row_step,
                                                   long inner_step, const Rows<double>& right,
                                                   int rows, int inner, const Rows<double>& into) {
  on_this_cpu([&] { add_product(left, row_step, inner_step, right, rows, inner, into); });
}

}  // namespace bayessim
