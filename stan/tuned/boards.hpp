// The likelihood of arrangements with its gradient. Twin of reference/board_likelihood.stan.
// It is included at the end of externals.hpp, whose helpers it uses.
#pragma once

namespace bayessim {

// Each row of `into` gains the same row of `left` times `right`, whose first `inner` rows count.
// `row_step` and `inner_step` walk through `left`, which can therefore be read as transposed.
inline void add_product(const double* left, int row_step, int inner_step, const Rows& right,
                        int rows, int inner, Rows& into) {
  for (int i = 0; i < rows; ++i) {
    for (int k = 0; k < right.width / Rows::LANES; ++k) {
      Lanes even{}, odd{};
      int j = 0;
      for (; j + 1 < inner; j += 2) {
        even += left[i * row_step + j * inner_step] * lanes(right[j])[k];
        odd += left[i * row_step + (j + 1) * inner_step] * lanes(right[j + 1])[k];
      }
      if (j < inner) even += left[i * row_step + j * inner_step] * lanes(right[j])[k];
      lanes(into[i])[k] += even + odd;
    }
  }
}

// Inverts a positive definite matrix in place, by Gauss-Jordan, and returns its log determinant.
inline double invert(Rows& matrix) {
  const int length = matrix.width / Rows::LANES;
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
  Rows seen, by_seen, inner, overlap, loading;

  Board(int most_items, int axes)
      : seen(most_items, axes), by_seen(most_items, axes), inner(axes, axes), overlap(2, axes),
        loading(2, axes) {}

  // `place` holds the n values of x, and `stride` further on those of y. Fills `by_seen`.
  double log_density(int n, const double* place, int stride) {
    const int axes = seen.columns, width = seen.width;
    for (Rows* sums : {&inner, &overlap, &loading}) {
      std::fill(sums->values.begin(), sums->values.end(), 0.0);
    }
    add_product(seen[0], 1, width, seen, axes, n, inner);
    for (int d = 0; d < axes; ++d) inner[d][d] += 1;
    const double log_determinant = invert(inner);
    add_product(place, stride, 1, seen, 2, n, overlap);
    add_product(overlap[0], width, 1, inner, 2, axes, loading);
    double unexplained = 1;
    for (int k = 0; k < 2 * width; ++k) unexplained -= overlap.values[k] * loading.values[k];

    // The derivative is -2 U inverse + pull (place - U loading') loading.
    const double pull = 2 * (n - 1) / unexplained;
    const double *first = loading[0], *second = loading[1];
    for (int d = 0; d < axes; ++d) {
      const double a = pull * first[d], b = pull * second[d];
      for (int k = 0; k < width / Rows::LANES; ++k) {
        lanes(inner[d])[k] = -2 * lanes(inner[d])[k] - a * lanes(first)[k] - b * lanes(second)[k];
      }
    }
    for (int i = 0; i < n; ++i) {
      const double a = pull * place[i], b = pull * place[stride + i];
      for (int k = 0; k < width / Rows::LANES; ++k) {
        lanes(by_seen[i])[k] = a * lanes(first)[k] + b * lanes(second)[k];
      }
    }
    add_product(seen[0], width, 1, inner, n, axes, by_seen);
    return -log_determinant - (n - 1) * std::log(unexplained);
  }
};

template <typename Z, typename Weight, typename Noise,
          typename Result = stan::return_type_t<Z, Weight, Noise>>
Result boards_log_likelihood(const Z& z_, const Weight& weight_, const Noise& noise_,
                             const Indices& row, const Indices& count, const Indices& item,
                             const Eigen::Ref<const Eigen::MatrixXd>& places, std::ostream*) {
  const auto& z_operand = stan::math::to_ref(z_);
  const auto& weight_operand = stan::math::to_ref(weight_);
  const auto& noise_operand = stan::math::to_ref(noise_);
  const Rows z = to_rows(z_operand), weight = to_rows(weight_operand);
  const std::vector<double> noise = to_values(noise_operand);
  const int axes = z.columns, length = z.width / Rows::LANES, stride = places.outerStride();
  const double* place = places.data();
  Rows by_z(z.rows, axes), by_weight(weight.rows, axes), factor(1, axes);
  std::vector<double> by_noise(noise.size());
  Board board(*std::max_element(count.begin(), count.end()), axes);
  double total = 0;
  on_this_cpu([&] {
    for (int b = 0, done = 0; b < static_cast<int>(count.size()); done += count[b++]) {
      const int n = count[b], *items = item.data() + done;
      const double* own = weight[row[b] - 1];
      for (int d = 0; d < axes; ++d) factor[0][d] = std::sqrt(own[d]) / noise[b];
      for (int k = 0; k < length; ++k) {
        Lanes mean{};
        for (int i = 0; i < n; ++i) mean += lanes(z[items[i] - 1])[k];
        mean *= 1.0 / n;
        for (int i = 0; i < n; ++i) {
          lanes(board.seen[i])[k] = (lanes(z[items[i] - 1])[k] - mean) * lanes(factor[0])[k];
        }
      }
      total += board.log_density(n, place + done, stride);
      // The derivatives by one board's items sum to 0, so the centring passes them on as they are.
      for (int k = 0; k < length; ++k) {
        Lanes by_log_factor{};
        for (int i = 0; i < n; ++i) {
          by_log_factor += lanes(board.by_seen[i])[k] * lanes(board.seen[i])[k];
          lanes(by_z[items[i] - 1])[k] += lanes(board.by_seen[i])[k] * lanes(factor[0])[k];
        }
        for (int d = k * Rows::LANES; d < std::min(axes, (k + 1) * Rows::LANES); ++d) {
          by_weight[row[b] - 1][d] += 0.5 * by_log_factor[d % Rows::LANES] / (own[d] + TINY);
          by_noise[b] -= by_log_factor[d % Rows::LANES] / noise[b];
        }
      }
    }
  });
  Partials partials;
  partials.add_matrix(z_operand, by_z);
  partials.add_matrix(weight_operand, by_weight);
  partials.add_vector(noise_operand, by_noise.data());
  return partials.attach<Result>(total);
}

}  // namespace bayessim

using bayessim::boards_log_likelihood;
