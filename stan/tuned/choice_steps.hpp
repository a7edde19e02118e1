// `tuned_selection` of choice_likelihood.stan: choices from given log similarities.
#pragma once

#include "externals.hpp"
#include "selection.hpp"

namespace bayessim {

struct Choosers {
  Operand lapse, sharpness;
  const std::vector<Indices>& blocks;
  const Indices &option, &lapse_row;

  int count() const { return std::max(1, lapse.rows); }

  template <typename Real>
  Selection<Real> selection() const {
    return {blocks, option, lapse_row, lapse.list(), sharpness.list()};
  }

  // `weight` is the derivative by each chooser's log-likelihood.
  template <typename Real>
  void propagate(Selection<Real>& found, const double* weight, Real* by_pair = nullptr) const {
    if (by_pair) found.add_slopes(weight, by_pair);
    for (int i = 0; i < count(); ++i) {
      found.by_lapse[i] *= weight[i], found.by_sharpness[i] *= weight[i];
    }
    lapse.add(found.by_lapse.data());
    sharpness.add(found.by_sharpness.data());
  }
};

struct GivenChoices : Step {
  const Operand log_s;
  const Choosers choosers;
  Selection<double> found = choosers.selection<double>();

  GivenChoices(Operand log_s, Choosers choosers)
      : Step(choosers.count()), log_s(std::move(log_s)), choosers(std::move(choosers)) {}

  void propagate(const double* weight) override {
    std::vector<double> by_pair(log_s.rows);
    choosers.propagate(found, weight, by_pair.data());
    log_s.add(by_pair.data());
  }
};

template <typename LogSimilarity, typename Lapse, typename Sharp>
auto tuned_selection(const LogSimilarity& log_s, const Lapse& lapse, const Sharp& sharpness,
                     const std::vector<Indices>& blocks, const Indices& option,
                     const Indices& lapse_row, std::ostream*) {
  auto step =
      std::make_unique<GivenChoices>(log_s, Choosers{lapse, sharpness, blocks, option, lapse_row});
  const int count = step->choosers.count();
  const bool safe = step->found.compute(step->log_s.column(0), true);
  std::copy_n(step->found.total.data(), count, step->result.data());
  using Scalar = stan::return_type_t<LogSimilarity, Lapse, Sharp>;
  return Results<Scalar>(safe ? std::move(step) : nullptr).next(count);
}

}  // namespace bayessim

using bayessim::tuned_selection;
