// Each rater's likelihood of their ratings, with its adjoint. Twin of functions/ratings.stan.
#pragma once

#include <vector>

#include "rows.hpp"

namespace bayessim {

template <typename Real>
constexpr Real FARTHEST_LOGIT = limit<Real>(40, 300);
template <typename Real>
constexpr Real LEAST_RATED = limit<Real>(1e-12, 0);  // below it the last limit would show
constexpr double NO_THRESHOLD = 1e30, RATED_FLOOR = 1e-100;
constexpr double NEGLIGIBLE = 1e-14;  // as is most raters' chance of having swapped the ends

// The columns of the table of raters. A way is upright or reversed, and has its own intercept.
enum RaterColumn { POWER, SLOPE, LAPSE, INTERCEPTS, WIDTHS = INTERCEPTS + 2 };

// The program's data. `share` is, for each scale, the matrix of steps by thresholds, by columns.
struct RatingTable {
  std::vector<const double*> share;
  const int *n_levels, *scale, *count, *pair, *level;
  int ways;
};

template <typename Real>
class Ratings {
 public:
  Ratings(RatingTable data, Rows<double> raters, int n_ratings)
      : total(raters.rows, 2),
        data_(std::move(data)),
        raters_(std::move(raters)),
        log_s_(n_ratings),
        raised_(n_ratings),
        low_(n_ratings),
        high_(n_ratings) {}

  const Rows<double> total;  // each rater's log-likelihood in each way

  // `table` holds log similarities. False if some rating is beyond this precision's range.
  __attribute__((noinline)) bool compute(const Real* table) {
    Real unsafe = 0;
    std::vector<Real> edge;
    for (int r = 0, done = 0; r < raters_.rows; done += data_.count[r++]) {
      fill_edges(r, edge);
      const int n = data_.count[r];
      gather(table, data_.pair + done, n, &log_s_[done]);
      gather(edge.data(), data_.level + done, n, &low_[done]);
      gather(edge.data() + 1, data_.level + done, n, &high_[done]);
    }
    on_this_cpu([&] {
      for (int r = 0, done = 0; r < raters_.rows; done += data_.count[r++]) {
        const int end = done + data_.count[r];
        const Real power = raters_[r][POWER], *log_s = log_s_.data();
        Real* raised = raised_.data();
        BAYESSIM_SIMD
        for (int i = done; i < end; ++i) raised[i] = simd_exp(power * log_s[i]);
        for (int way = 0; way < data_.ways; ++way) {
          for (int i = done; i < end; i += SPAN) {
            total[r][way] += log_likelihood(r, way, i, std::min(SPAN, end - i), unsafe);
          }
        }
      }
    });
    return unsafe == 0;
  }

  // For the totals under these weights: adds the derivatives by each pair's log similarity, and
  // returns those by the table of raters.
  __attribute__((noinline)) Rows<double> add_slopes(const Rows<double>& weight, Real* into) const {
    Rows<double> by(raters_.rows, raters_.columns);
    std::vector<Real> by_edge;
    for (int r = 0, done = 0; r < raters_.rows; done += data_.count[r++]) {
      const int edges = levels(r) + 1, end = done + data_.count[r];
      by_edge.assign(TURNS * edges, 0);
      on_this_cpu([&] {
        for (int way = 0; way < data_.ways; ++way) {
          for (int i = done; i < end && std::abs(weight[r][way]) > NEGLIGIBLE; i += SPAN) {
            add_span(r, way, weight[r][way], i, std::min(SPAN, end - i), by[r], by_edge.data(),
                     into);
          }
        }
      });
      const double* share = data_.share[data_.scale[r] - 1];
      for (int e = 1; e < edges - 1; ++e, share += steps()) {
        double sum = 0;
        for (int turn = 0; turn < TURNS; ++turn) sum += by_edge[turn * edges + e];
        for (int k = 0; k < steps(); ++k) by[r][WIDTHS + k] += sum * share[k];
      }
    }
    return by;
  }

 private:
  static constexpr int SPAN = 4 * CHUNK;
  static constexpr int TURNS = 4;  // sums for each edge, so that an addition need not wait
  const RatingTable data_;
  const Rows<double> raters_;
  const Buffer<Real> log_s_, raised_, low_, high_;  // the last two are each rating's edges

  int levels(int r) const { return data_.n_levels[data_.scale[r] - 1]; }
  int steps() const { return raters_.columns - WIDTHS; }

  // Level k lies between edges k and k + 1.
  void fill_edges(int r, std::vector<Real>& edge) const {
    edge.resize(levels(r) + 1);
    edge.front() = -NO_THRESHOLD, edge.back() = NO_THRESHOLD;
    const double* share = data_.share[data_.scale[r] - 1];
    for (int e = 1; e < levels(r); ++e, share += steps()) {
      double sum = 0;
      for (int k = 0; k < steps(); ++k) sum += raters_[r][WIDTHS + k] * share[k];
      edge[e] = sum;
    }
  }

  Real slope(int r, int way) const { return way ? -raters_[r][SLOPE] : raters_[r][SLOPE]; }

  // The odds that the impression lies above each of the two edges.
  void fill_odds(int r, int way, int start, int n, Real* low, Real* high) const {
    const Real intercept = raters_[r][INTERCEPTS + way], gain = slope(r, way);
    const Real* raised = &raised_[start];
    for (const auto [edge, odds] : {std::pair(&low_[start], low), std::pair(&high_[start], high)}) {
      const Real* from = edge;
      Real* into = odds;
      BAYESSIM_SIMD
      for (int i = 0; i < n; ++i) {
        into[i] =
            bounded_exp(clamped(intercept + gain * raised[i] - from[i], FARTHEST_LOGIT<Real>));
      }
    }
  }

  Real log_likelihood(int r, int way, int start, int n, Real& unsafe) const {
    alignas(64) Real low[SPAN], high[SPAN];
    fill_odds(r, way, start, n, low, high);
    const Real attends = 1 - raters_[r][LAPSE];
    const Real guesses = raters_[r][LAPSE] / levels(r) + RATED_FLOOR;
    Real sum = 0, beyond = 0;
#pragma omp simd reduction(+ : sum, beyond)
    for (int i = 0; i < n; ++i) {
      const Real p = attends * (low[i] - high[i]) / ((1 + low[i]) * (1 + high[i])) + guesses;
      beyond += p > LEAST_RATED<Real> ? Real(0) : Real(1);
      sum += simd_log(p);
    }
    unsafe += beyond;
    return sum;
  }

  void add_span(int r, int way, Real weight, int start, int n, double* by, Real* by_edge,
                Real* into) const {
    alignas(64) Real low[SPAN], high[SPAN], by_pair[SPAN];
    fill_odds(r, way, start, n, low, high);
    const Real attends = 1 - raters_[r][LAPSE], guess = 1.0 / levels(r);
    const Real guesses = raters_[r][LAPSE] / levels(r) + RATED_FLOOR;
    const Real gain = slope(r, way), steepness = gain * raters_[r][POWER];
    const Real *raised = &raised_[start], *log_s = &log_s_[start];
    Real by_power = 0, by_intercept = 0, by_slope = 0, by_lapse = 0;
#pragma omp simd reduction(+ : by_power, by_intercept, by_slope, by_lapse)
    for (int i = 0; i < n; ++i) {
      const Real below_low = 1 / (1 + low[i]), below_high = 1 / (1 + high[i]);
      const Real attentive = (low[i] - high[i]) * below_low * below_high;
      const Real inverse = weight / (attends * attentive + guesses), share = attends * inverse;
      low[i] = -share * (low[i] * below_low) * below_low;  // now the derivatives by the two edges
      high[i] = share * (high[i] * below_high) * below_high;
      const Real by_impression = -low[i] - high[i], by_raised = by_impression * raised[i];
      by_lapse += (guess - attentive) * inverse;
      by_intercept += by_impression;
      by_slope += by_raised;
      by_power += by_raised * log_s[i];
      by_pair[i] = by_raised * steepness;
    }
    const int *level = data_.level + start, edges = levels(r) + 1;
    for (int i = 0; i < n; ++i) {
      Real* own = by_edge + (i & (TURNS - 1)) * edges + level[i];
      own[-1] += low[i], own[0] += high[i];
    }
    scatter_add(by_pair, data_.pair + start, n, into);
    by[POWER] += by_power * gain;
    by[SLOPE] += way ? -by_slope : by_slope;
    by[LAPSE] += by_lapse;
    by[INTERCEPTS + way] += by_intercept;
  }
};

}  // namespace bayessim
