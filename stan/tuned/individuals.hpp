// Twin of reference/individual_weights.stan, which explains the arguments.
#pragma once

#include <numeric>

#include "externals.hpp"

namespace bayessim {

// Arrays are by columns. The results are the log weights, the weights, the centres and the prior.
class IndividualWeights : public Step {
 public:
  IndividualWeights(Operand expected, Operand raw, Operand spreads, Operand pull, Operand unit,
                    bool fixed_sum)
      : Step((2 * expected.rows + 1) * expected.columns + 1),
        expected_(std::move(expected)),
        raw_(std::move(raw)),
        spreads_(std::move(spreads)),
        pull_(std::move(pull)),
        unit_(std::move(unit)),
        fixed_sum_(fixed_sum) {
    on_this_cpu([&] { depart(), weigh(); });
  }

  void propagate(const double* by_result) override {
    const Buffer<double> by_expected(n * D), by_raw(I * D), by_pull(D), by_unit(D), by_row(I);
    double by_spreads[4];
    on_this_cpu([&] {
      unweigh(by_result, by_expected.data(), by_unit.data(), by_row.data());
      undepart(by_result[result.size() - 1], by_expected.data(), by_raw.data(), by_pull.data(),
               by_spreads, by_row.data());
    });
    expected_.add(by_expected.data());
    raw_.add(by_raw.data());
    spreads_.add(by_spreads);
    pull_.add(by_pull.data());
    unit_.add(by_unit.data());
  }

 private:
  const Operand expected_, raw_, spreads_, pull_, unit_;
  const bool fixed_sum_;
  const int n = expected_.rows, I = raw_.rows, G = n - I, D = raw_.columns;
  const double width = spreads_[0], sum_width = spreads_[1];
  const double factor = spreads_[2], sum_factor = spreads_[3];
  const Buffer<double> own_{std::size_t(I * D)}, full_{std::size_t(n * D)};
  const Buffer<double> raw_level_{std::size_t(I)}, own_level_{std::size_t(I)};  // means over axes
  const Buffer<double> level_{std::size_t(I)};
  std::vector<double> raw_mean_ = std::vector<double>(D), expected_mean_ = raw_mean_;
  std::vector<double> full_mean_ = raw_mean_;
  double grand_mean_ = 0, between_axes_ = 0, along_sum_ = 0;

  template <typename Term>
  static double sum_of(int count, Term term) {
    double sum = 0;
#pragma omp simd reduction(+ : sum)
    for (int i = 0; i < count; ++i) sum += term(i);
    return sum;
  }

  template <typename Work>
  static void for_each(int count, Work work) {
    BAYESSIM_SIMD
    for (int i = 0; i < count; ++i) work(i);
  }

  // Each person's mean over the axes, of a matrix whose columns are `stride` apart.
  void fill_levels(const double* matrix, int stride, double* level) const {
    const double share = 1.0 / D;
    for_each(I, [=](int i) { level[i] = 0; });
    for (const double* x = matrix; x != matrix + D * stride; x += stride) {
      for_each(I, [=](int i) { level[i] += share * x[i]; });
    }
  }

  void depart() {
    const double *raw_level = raw_level_.data(), *own_level = own_level_.data();
    fill_levels(raw_.column(0), I, raw_level_.data());
    grand_mean_ = sum_of(I, [=](int i) { return raw_level[i]; }) / I;
    for (int d = 0; d < D; ++d) {
      const double *raw = raw_.column(d), *expected = expected_.column(d) + G, pull = pull_[d];
      raw_mean_[d] = sum_of(I, [=](int i) { return raw[i]; }) / I;
      expected_mean_[d] = sum_of(I, [=](int i) { return expected[i]; }) / I;
      const double offset = (width - factor) * (raw_mean_[d] - grand_mean_) +
                            (sum_width - sum_factor) * grand_mean_ - pull * expected_mean_[d];
      double* own = &own_[d * I];
      for_each(I, [=, a = factor, b = sum_factor - factor](int i) {
        own[i] = a * raw[i] + b * raw_level[i] + pull * expected[i] + offset;
      });
    }
    fill_levels(own_.data(), I, own_level_.data());
    along_sum_ = D * sum_of(I, [=](int i) { return own_level[i] * own_level[i]; });
    between_axes_ =
        sum_of(I * D, [own = own_.data()](int k) { return own[k] * own[k]; }) - along_sum_;
    result[result.size() - 1] =
        -0.5 * (between_axes_ / (width * width) + along_sum_ / (sum_width * sum_width));
  }

  void weigh() {
    double *logs = result.data(), *full = full_.data(), *level = level_.data();
    for_each(n * D, [=, expected = expected_.column(0)](int k) { logs[k] = expected[k]; });
    for (int d = 0; d < D; ++d) {
      for_each(I, [into = logs + d * n + G, own = &own_[d * I]](int i) { into[i] += own[i]; });
    }
    for_each(n * D, [=](int k) { full[k] = simd_exp(logs[k]) + 0 * logs[k]; });  // NaN stays NaN
    if (fixed_sum_) {
      fill_levels(full + G, n, level);
      for (int d = 0; d < D; ++d)
        for_each(I, [=, x = full + d * n + G](int i) { x[i] /= level[i]; });
      for_each(I, [=](int i) { level[i] = simd_log(level[i]); });
      for (int d = 0; d < D; ++d)
        for_each(I, [=, x = logs + d * n + G](int i) { x[i] -= level[i]; });
    }
    for (int d = 0; d < D; ++d) {
      const double* column = full + d * n;
      full_mean_[d] = sum_of(I, [x = column + G](int i) { return x[i]; }) / I;
      result[2 * n * D + d] = std::log(full_mean_[d]);
      for_each(n, [=, into = &result[(D + d) * n], scale = unit_[d] / full_mean_[d]](int i) {
        into[i] = scale * column[i];
      });
    }
  }

  // Leaves in `by_logs` the derivatives by the log weights, before any fixing of their sum.
  void unweigh(const double* by_result, double* by_logs, double* by_unit, double* by_level) const {
    for (int d = 0; d < D; ++d) {
      const double *full = &full_[d * n], *by_log = by_result + d * n;
      const double *by_weight = by_result + (D + d) * n, scale = unit_[d] / full_mean_[d];
      by_unit[d] = sum_of(n, [=](int i) { return by_weight[i] * full[i]; }) / full_mean_[d];
      const double by_full = (by_result[2 * n * D + d] - by_unit[d] * unit_[d]) / I / full_mean_[d];
      double* into = by_logs + d * n;
      for_each(n, [=](int i) { into[i] = by_log[i] + by_weight[i] * scale * full[i]; });
      for_each(I, [=, x = into + G, own = full + G](int i) { x[i] += by_full * own[i]; });
    }
    if (!fixed_sum_) return;
    fill_levels(by_logs + G, n, by_level);
    for (int d = 0; d < D; ++d) {
      for_each(I, [=, x = by_logs + d * n + G, full = &full_[d * n + G]](int i) {
        x[i] -= by_level[i] * full[i];
      });
    }
  }

  // `by_raw` first holds the derivatives by the departures.
  void undepart(double by_prior, double* by_expected, double* by_raw, double* by_pull,
                double* by_spreads, double* by_level) const {
    const double *raw_level = raw_level_.data(), *own_level = own_level_.data();
    const double between = by_prior / (width * width), along = by_prior / (sum_width * sum_width);
    for (int d = 0; d < D; ++d) {
      for_each(
          I, [=, x = by_raw + d * I, by_log = by_expected + d * n + G, own = &own_[d * I]](int i) {
            x[i] = by_log[i] - between * (own[i] - own_level[i]) - along * own_level[i];
          });
    }
    fill_levels(by_raw, I, by_level);
    const double by_all = sum_of(I, [=](int i) { return by_level[i]; }) / I;
    const double by_levels = D * sum_of(I, [=](int i) { return by_level[i] * raw_level[i]; });
    const double by_grand_mean = by_all * I * D * grand_mean_;
    double by_each = 0, by_means = 0;
    for (int d = 0; d < D; ++d) {
      double *x = by_raw + d * I, *into = by_expected + d * n + G;
      const double *raw = raw_.column(d), *expected = expected_.column(d) + G, pull = pull_[d];
      const double by_axis = sum_of(I, [=](int i) { return x[i]; }) / I;
      by_each += sum_of(I, [=](int i) { return x[i] * raw[i]; });
      by_means += by_axis * I * (raw_mean_[d] - grand_mean_);
      by_pull[d] =
          sum_of(I, [=, mean = expected_mean_[d]](int i) { return x[i] * (expected[i] - mean); });
      const double offset =
          (width - factor) * (by_axis - by_all) + (sum_width - sum_factor) * by_all;
      for_each(I, [=, a = factor, b = sum_factor - factor](int i) {
        into[i] += pull * (x[i] - by_axis);
        x[i] = a * x[i] + b * by_level[i] + offset;
      });
    }
    by_spreads[0] = by_means + between * between_axes_ / width;
    by_spreads[1] = by_grand_mean + along * along_sum_ / sum_width;
    by_spreads[2] = by_each - by_levels - by_means;
    by_spreads[3] = by_levels - by_grand_mean;
  }
};

template <typename Expected, typename Raw, typename Spreads, typename Pull, typename Unit>
auto individual_weights(const Expected& expected, const Raw& raw, const Spreads& spreads,
                        const Pull& pull, const Unit& unit, int fixed_sum, std::ostream*) {
  const int rows = expected.rows(), columns = expected.cols();
  Results<stan::return_type_t<Expected, Raw, Spreads, Pull, Unit>> found(
      std::make_unique<IndividualWeights>(expected, raw, spreads, pull, unit, fixed_sum));
  auto logs = found.template next<-1>(rows, columns);
  auto weights = found.template next<-1>(rows, columns);
  auto centre = found.next(columns);
  auto prior = found.next(1)(0);
  return std::make_tuple(std::move(logs), std::move(weights), std::move(centre), prior);
}

}  // namespace bayessim

using bayessim::individual_weights;
