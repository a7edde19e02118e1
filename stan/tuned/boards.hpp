// The likelihood of arrangements with its gradient. Twin of reference/board_likelihood.stan.
#pragma once

#include "externals.hpp"

namespace bayessim {

using Matrix = Rows<double>;
constexpr int LANES = Matrix::LANES;

// Inverts a positive definite matrix in place, by Gauss-Jordan, and returns its log determinant.
inline double invert(Matrix& matrix) {
  const int length = matrix.width / LANES;
  double log_determinant = 0;
  for (int p = 0; p < matrix.rows; ++p) {
    const double pivot = matrix[p][p], inverse = 1 / pivot;
    log_determinant += std::log(pivot);
    matrix[p][p] = 1;
    for (int k = 0; k < length; ++k) lanes(matrix[p])[k] *= inverse;
    for (int i = 0; i < matrix.rows; ++i) {
      if (i == p) continue;
      const double factor = matrix[i][p];
      for (int k = 0; k < length; ++k) lanes(matrix[i])[k] -= factor * lanes(matrix[p])[k];
      matrix[i][p] = -factor * inverse;
    }
  }
  return log_determinant;
}

// The work space for one board. With U for `seen`, `inner` is I + U'U and then its inverse.
struct Board {
  Matrix seen, by_seen, inner, overlap, loading;

  Board(int most_items, int axes)
      : seen(most_items, axes),
        by_seen(most_items, axes),
        inner(axes, axes),
        overlap(2, axes),
        loading(2, axes) {}

  // `place` holds the n values of x, and `stride` further on those of y. Fills `by_seen`.
  double log_density(int n, const double* place, int stride) {
    const int axes = seen.columns, width = seen.width;
    for (Matrix* sums : {&inner, &overlap, &loading}) sums->values.clear();
    product_step(seen[0], 1, width, seen, axes, n, inner);
    for (int d = 0; d < axes; ++d) inner[d][d] += 1;
    const double log_determinant = invert(inner);
    product_step(place, stride, 1, seen, 2, n, overlap);
    product_step(overlap[0], width, 1, inner, 2, axes, loading);
    double unexplained = 1;
    for (int k = 0; k < 2 * width; ++k) unexplained -= overlap.values[k] * loading.values[k];

    // The derivative is -2 U inverse + pull (place - U loading') loading.
    const double pull = 2 * (n - 1) / unexplained;
    double *first = loading[0], *second = loading[1];
    for (int d = 0; d < axes; ++d) {
      const double a = pull * first[d], b = pull * second[d];
      for (int k = 0; k < width / LANES; ++k) {
        lanes(inner[d])[k] = -2 * lanes(inner[d])[k] - a * lanes(first)[k] - b * lanes(second)[k];
      }
    }
    for (int i = 0; i < n; ++i) {
      const double a = pull * place[i], b = pull * place[stride + i];
      for (int k = 0; k < width / LANES; ++k) {
        lanes(by_seen[i])[k] = a * lanes(first)[k] + b * lanes(second)[k];
      }
    }
    product_step(seen[0], width, 1, inner, n, axes, by_seen);
    return -log_determinant - (n - 1) * std::log(unexplained);
  }
};

struct Boards : Step {
  const Operand places, weights, noise;
  const Matrix by_z{places.rows, places.columns}, by_weight{weights.rows, places.columns};
  std::vector<double> by_noise = std::vector<double>(noise.rows);

  Boards(Operand places, Operand weights, Operand noise)
      : Step(1), places(std::move(places)), weights(std::move(weights)), noise(std::move(noise)) {}

  void compute(const Indices& row, const Indices& count, const Indices& item, const double* place) {
    const Matrix z = places.by_rows<double>(), weight = weights.by_rows<double>();
    const int axes = z.columns, length = z.registers(), stride = item.size();
    const Matrix factor(1, axes);
    Board board(*std::max_element(count.begin(), count.end()), axes);
    double total = 0;
    on_this_cpu([&] {
      for (int b = 0, done = 0; b < static_cast<int>(count.size()); done += count[b++]) {
        const int n = count[b], *items = item.data() + done;
        const double* own = weight[row[b] - 1];
        for (int d = 0; d < axes; ++d) factor[0][d] = std::sqrt(own[d]) / noise[b];
        for (int k = 0; k < length; ++k) {
          DoubleLanes mean{};
          for (int i = 0; i < n; ++i) mean += lanes(z[items[i] - 1])[k];
          mean *= 1.0 / n;
          for (int i = 0; i < n; ++i) {
            lanes(board.seen[i])[k] = (lanes(z[items[i] - 1])[k] - mean) * lanes(factor[0])[k];
          }
        }
        total += board.log_density(n, place + done, stride);
        // The derivatives by one board's items sum to 0, so the centring passes them on as they
        // are.
        for (int k = 0; k < length; ++k) {
          DoubleLanes by_log_factor{};
          for (int i = 0; i < n; ++i) {
            by_log_factor += lanes(board.by_seen[i])[k] * lanes(board.seen[i])[k];
            lanes(by_z[items[i] - 1])[k] += lanes(board.by_seen[i])[k] * lanes(factor[0])[k];
          }
          for (int d = k * LANES; d < std::min(axes, (k + 1) * LANES); ++d) {
            by_weight[row[b] - 1][d] += 0.5 * by_log_factor[d % LANES] / (own[d] + 1e-100);
            by_noise[b] -= by_log_factor[d % LANES] / noise[b];
          }
        }
      }
    });
    result[0] = total;
  }

  void propagate(const double* by_total) override {
    for (const Matrix* by : {&by_z, &by_weight}) {
      for (std::size_t k = 0; k < by->values.size(); ++k) by->values[k] *= *by_total;
    }
    for (double& by : by_noise) by *= *by_total;
    places.add(by_z);
    weights.add(by_weight);
    noise.add(by_noise.data());
  }
};

template <typename Z, typename Weight, typename Noise, typename Place>
auto boards_log_likelihood(const Z& z, const Weight& weight, const Noise& noise, const Indices& row,
                           const Indices& count, const Indices& item, const Place& place,
                           std::ostream*) -> stan::return_type_t<Z, Weight, Noise> {
  auto step = std::make_unique<Boards>(z, weight, noise);
  step->compute(row, count, item, place.data());
  return Results<stan::return_type_t<Z, Weight, Noise>>(std::move(step)).next(1)(0);
}

}  // namespace bayessim

using bayessim::boards_log_likelihood;
