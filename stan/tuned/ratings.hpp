// The likelihood of ratings with its gradient. Twin of reference/rating_likelihood.stan.
// It is included at the end of externals.hpp, whose helpers it uses.
#pragma once

namespace bayessim {

constexpr double FARTHEST_LOGIT = 300, NO_THRESHOLD = 1e300, LEAST_RATED = 1e-100;
constexpr double NEGLIGIBLE = 1e-30;  // as is most raters' chance of having swapped the ends

// One rater's parameters, or the derivatives by them. Level k lies between edges k and k + 1.
struct Rater {
  double power, intercept, slope, lapse;
  double* edge;
};

inline double bounded_exp(double x) {
  x = x < -FARTHEST_LOGIT ? -FARTHEST_LOGIT : x;
  return simd_exp(x > FARTHEST_LOGIT ? FARTHEST_LOGIT : x);
}

// At most CHUNK ratings of one rater. Returns their log-likelihood.
inline double rate(const Rater rater, double guess, const double* table, const int* pair,
                   const int* level, int n, Rater& by, double* __restrict by_pair) {
  alignas(64) double log_s[CHUNK], raised[CHUNK], low[CHUNK], high[CHUNK], p[CHUNK];
  gather(table, pair, n, log_s);
  gather(rater.edge, level, n, low);
  gather(rater.edge + 1, level, n, high);
  BAYESSIM_SIMD
  for (int i = 0; i < n; ++i) raised[i] = simd_exp(rater.power * log_s[i]);
  BAYESSIM_SIMD
  for (int i = 0; i < n; ++i) {
    low[i] = bounded_exp(rater.intercept + rater.slope * raised[i] - low[i]);
  }
  BAYESSIM_SIMD
  for (int i = 0; i < n; ++i) {
    high[i] = bounded_exp(rater.intercept + rater.slope * raised[i] - high[i]);
  }
  double total = 0, by_power = 0, by_intercept = 0, by_slope = 0, by_lapse = 0;
#pragma omp simd reduction(+ : by_power, by_intercept, by_slope, by_lapse)
  for (int i = 0; i < n; ++i) {
    const double below_low = 1 / (1 + low[i]), below_high = 1 / (1 + high[i]);
    const double attentive = (low[i] - high[i]) * below_low * below_high;
    p[i] = (1 - rater.lapse) * attentive + rater.lapse * guess + LEAST_RATED;
    const double inverse = 1 / p[i], share = (1 - rater.lapse) * inverse;
    low[i] = -share * (low[i] * below_low) * below_low;  // now the derivatives by the two edges
    high[i] = share * (high[i] * below_high) * below_high;
    const double by_impression = -low[i] - high[i], by_raised = by_impression * raised[i];
    by_lapse += (guess - attentive) * inverse;
    by_intercept += by_impression;
    by_slope += by_raised;
    by_power += by_raised * log_s[i];
    by_pair[i] = by_raised * rater.slope * rater.power;
  }
#pragma omp simd reduction(+ : total)
  for (int i = 0; i < n; ++i) total += simd_log(p[i]) + 0 * p[i];  // simd_log would hide a NaN
  scatter_add(low, level, n, by.edge);
  scatter_add(high, level, n, by.edge + 1);
  by.power += by_power * rater.slope;
  by.intercept += by_intercept;
  by.slope += by_slope;
  by.lapse += by_lapse;
  return total;
}

template <typename LogSimilarity, typename Raters,
          typename Result = stan::return_type_t<LogSimilarity, Raters>>
Eigen::Matrix<Result, -1, 1> ratings_log_likelihood(
    const LogSimilarity& log_s_, const Raters& raters_, const std::vector<Eigen::MatrixXd>& shares,
    const Indices& n_levels, const Indices& scale, const Indices& count, const Indices& pair,
    const Indices& level, std::ostream*) {
  using stan::math::arena_matrix;
  const auto& log_s = stan::math::to_ref(log_s_);
  const auto& raters = stan::math::to_ref(raters_);
  const Rows values = to_rows(raters);
  const std::vector<double> table = to_values(log_s);
  arena_matrix<Eigen::MatrixXd> by_rater = Eigen::MatrixXd::Zero(values.columns, values.rows);
  arena_matrix<Eigen::VectorXd> by_rating(pair.size());
  Eigen::VectorXd totals(values.rows);
  std::vector<double> edge, by_edge;
  for (int r = 0, done = 0; r < values.rows; done += count[r++]) {
    const Eigen::MatrixXd& share = shares[scale[r] - 1];
    const int levels = n_levels[scale[r] - 1];
    const double* own = values[r];
    edge.assign(levels + 1, 0);
    by_edge.assign(levels + 1, 0);
    edge[0] = -NO_THRESHOLD;
    edge[levels] = NO_THRESHOLD;
    for (int e = 1; e < levels; ++e) {
      for (int k = 0; k < share.rows(); ++k) edge[e] += own[4 + k] * share(k, e - 1);
    }
    const Rater rater{own[0], own[1], own[2], own[3], edge.data()};
    Rater by{0, 0, 0, 0, by_edge.data()};
    double total = 0, *by_pair = by_rating.data();
    on_this_cpu([&] {
      for (int i = done, end = done + count[r]; i < end; i += CHUNK) {
        total += rate(rater, 1.0 / levels, table.data(), pair.data() + i, level.data() + i,
                      chunk_length(i, end), by, by_pair + i);
      }
    });
    totals(r) = total;
    double* by_own = by_rater.data() + r * values.columns;
    by_own[0] = by.power, by_own[1] = by.intercept, by_own[2] = by.slope, by_own[3] = by.lapse;
    for (int e = 1; e < levels; ++e) {
      for (int k = 0; k < share.rows(); ++k) by_own[4 + k] += by_edge[e] * share(k, e - 1);
    }
  }
  arena_matrix<Eigen::Matrix<Result, -1, 1>> result = totals;
  if constexpr (stan::is_var<Result>::value) {
    arena_matrix<Eigen::Matrix<var, -1, 1>> pair_operands = log_s;
    arena_matrix<Eigen::Matrix<var, -1, -1>> rater_operands = raters;
    const int *pairs = pair.data(), *counts = count.data();  // the program's data, which outlive it
    stan::math::reverse_pass_callback([=]() mutable {
      for (int r = 0, done = 0; r < result.size(); done += counts[r++]) {
        const double weight = result(r).adj();
        if (std::abs(weight) < NEGLIGIBLE) continue;
        for (int i = done; i < done + counts[r]; ++i) {
          pair_operands(pairs[i] - 1).adj() += weight * by_rating(i);
        }
        for (int k = 0; k < by_rater.rows(); ++k) {
          rater_operands(r, k).adj() += weight * by_rater(k, r);
        }
      }
    });
  }
  return result;
}

}  // namespace bayessim

using bayessim::ratings_log_likelihood;
