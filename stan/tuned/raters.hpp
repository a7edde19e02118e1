// Twin of reference/rater_table.stan.
#pragma once

#include "externals.hpp"
#include "ratings.hpp"

namespace bayessim {

// The program's data.
struct RaterScales {
  const std::vector<Indices>& place;
  const Indices &row, &scale, &n_levels;
  const std::vector<Eigen::VectorXd>& step_width;
  const double* least_noise;
  double most_lapse;
};

class RaterTable : public Step {
 public:
  RaterTable(Operand trait, Operand typical, Operand near, RaterScales data)
      : Step(data.place.size() * data.place[0].size()),
        trait_(std::move(trait)),
        typical_(std::move(typical)),
        near_(std::move(near)),
        data_(data) {
    for (int r = 0; r < count; ++r) fill(r);
  }

  void propagate(const double* by_result) override {
    for (int r = 0; r < count; ++r) undo(r, by_result);
  }

 private:
  enum Trait { LOG_POWER, OFFSET, GAIN, LOG_NOISE, LOGIT_LAPSE };  // then the steps' log factors
  static constexpr double NEARLY = 1 - 1e-6;                       // as in `closeness_line`
  struct Kept {
    double reach, noise, precision, base, top, steepness, lapse;
  };

  const Operand trait_, typical_, near_;
  const RaterScales data_;
  const int count = data_.place.size(), columns = data_.place[0].size();
  const Buffer<Kept> kept_{std::size_t(count)};

  double own(int r, int k) const { return trait_[data_.place[r][k] - 1]; }
  double& cell(int r, int column) const { return result[column * count + r]; }

  void fill(int r) const {
    const int scale = data_.scale[r] - 1, row = data_.row[r] - 1;
    Kept& x = kept_[r];
    const double power = cell(r, POWER) = std::exp(own(r, LOG_POWER));
    x.reach = 1 - 1.0 / (data_.n_levels[scale] - 1);
    x.noise = std::exp(own(r, LOG_NOISE));
    x.precision = 1 / (data_.least_noise[scale] + x.noise);
    x.base = std::exp(power * typical_[row]), x.top = std::exp(power * near_[row]);
    x.steepness = 1 / (x.top - x.base * NEARLY + 1e-100);
    x.lapse = 1 / (1 + std::exp(-own(r, LOGIT_LAPSE)));
    const double span = 2 * x.reach * x.precision;
    cell(r, SLOPE) = own(r, GAIN) * x.precision * x.steepness;
    cell(r, LAPSE) = data_.most_lapse * x.lapse;
    cell(r, INTERCEPTS) = (own(r, OFFSET) + x.reach) * x.precision - cell(r, SLOPE) * x.base;
    cell(r, INTERCEPTS + 1) = span - cell(r, INTERCEPTS);
    double sum = 0;
    for (int k = WIDTHS; k < columns; ++k) {
      sum += cell(r, k) = data_.step_width[scale][k - WIDTHS] * std::exp(own(r, k));
    }
    for (int k = WIDTHS; k < columns; ++k) cell(r, k) *= span / sum;
  }

  void undo(int r, const double* by_result) const {
    auto by = [&](int column) { return by_result[column * count + r]; };
    auto add = [&](int k, double derivative) { trait_.add(data_.place[r][k] - 1, derivative); };
    const int row = data_.row[r] - 1;
    const Kept& x = kept_[r];
    const double span = 2 * x.reach * x.precision, slope = cell(r, SLOPE), power = cell(r, POWER);
    double by_log_span = 0;
    for (int k = WIDTHS; k < columns; ++k) by_log_span += by(k) * cell(r, k);
    for (int k = WIDTHS; k < columns && span > 0; ++k) {
      add(k, cell(r, k) * (by(k) - by_log_span / span));
    }
    const double by_intercept = by(INTERCEPTS) - by(INTERCEPTS + 1);
    const double by_slope = by(SLOPE) - by_intercept * x.base;
    const double by_gap = -by_slope * slope * x.steepness;
    const double by_log_top = by_gap * x.top;
    const double by_log_base = -(by_gap * NEARLY + by_intercept * slope) * x.base;
    // Every column but the power and the lapse rate is in proportion to the precision.
    const double by_log_precision = by_log_span + by(SLOPE) * slope +
                                    by(INTERCEPTS) * cell(r, INTERCEPTS) +
                                    by(INTERCEPTS + 1) * cell(r, INTERCEPTS + 1);
    add(LOG_POWER, power * (by(POWER) + by_log_top * near_[row] + by_log_base * typical_[row]));
    add(OFFSET, by_intercept * x.precision);
    add(GAIN, by_slope * x.precision * x.steepness);
    add(LOG_NOISE, -by_log_precision * x.precision * x.noise);
    add(LOGIT_LAPSE, by(LAPSE) * cell(r, LAPSE) * (1 - x.lapse));
    typical_.add(row, by_log_base * power);
    near_.add(row, by_log_top * power);
  }
};

template <typename Traits, typename Typical, typename Near, typename Least>
auto rater_table(const Traits& trait, const Typical& typical, const Near& near,
                 const std::vector<Indices>& place, const Indices& row, const Indices& scale,
                 const Indices& n_levels, const std::vector<Eigen::VectorXd>& step_width,
                 const Least& least_noise, double most_lapse, std::ostream*) {
  const RaterScales data{place, row, scale, n_levels, step_width, least_noise.data(), most_lapse};
  auto step = std::make_unique<RaterTable>(trait, typical, near, data);
  return Results<stan::return_type_t<Traits, Typical, Near>>(std::move(step))
      .template next<-1>(place.size(), place[0].size());
}

}  // namespace bayessim

using bayessim::rater_table;
