// The functions of pair_similarity.stan and embedded_answers.stan, which start from coordinates.
// Each tries single precision if that is allowed, and then double precision.
#pragma once

#include "choice_steps.hpp"
#include "own_pairs.hpp"
#include "ratings.hpp"

namespace bayessim {

enum Form { KERNEL, EUCLIDEAN, SINGLE_PRECISION, THREADS, OWN_PAIRS };  // the places in `form`

struct Embedding {
  Operand z, weight, rho, shape, bias;
  double smoothing;
  Indices form;
  PairTable pairs;

  bool single() const { return form[SINGLE_PRECISION] && form[EUCLIDEAN]; }
  bool exponential() const { return form[KERNEL] == 1; }
  Shape kernel() const { return {shape[0], shape[1], shape[2], shape[3], shape[4]}; }

  template <typename Real>
  Space<Real> space() const {
    return {z.by_rows<Real>(),           weight.by_rows<Real>(), Real(rho[0]),
            Real(smoothing * smoothing), form[EUCLIDEAN] != 0,   pairs};
  }

  template <typename Real>
  Similarities<Real> similarities(bool logarithms) const {
    return {space<Real>(), exponential(), kernel(), bias.list(), logarithms, form[THREADS]};
  }

  template <typename Real>
  void propagate(const SimilarityAdjoint<Real>& by) const {
    const Shape& s = by.shape;
    const double by_shape[] = {s.tau, s.rate, s.floor, s.exponent, s.level};
    z.add(by.space.z);
    weight.add(by.space.weight);
    rho.add(&by.space.rho);
    shape.add(by_shape);
    bias.add(by.bias.data());
  }
};

template <typename Answers>
struct Inputs {
  Embedding space;
  Answers answers;
};

template <typename Single, typename Double, typename Answers>
std::unique_ptr<Step> first_in_range(Embedding space, Answers answers) {
  const auto inputs =
      std::make_shared<Inputs<Answers>>(Inputs<Answers>{std::move(space), std::move(answers)});
  if (inputs->space.single()) {
    if (auto step = std::make_unique<Single>(inputs); step->compute()) return step;
  }
  if (auto step = std::make_unique<Double>(inputs); step->compute()) return step;
  return nullptr;
}

struct NoAnswers {};

template <typename Real>
struct LogSimilarities : Step {
  const std::shared_ptr<Inputs<NoAnswers>> in;
  Similarities<Real> table = in->space.template similarities<Real>(true);

  explicit LogSimilarities(decltype(in) in) : Step(in->space.pairs.size), in(in) {}

  bool compute() {
    const bool safe = table.compute();
    std::copy_n(table.table(), table.size(), result.data());
    return safe;
  }
  void propagate(const double* by_result) override {
    std::copy_n(by_result, table.size(), table.slope());
    in->space.propagate(table.adjoint());
  }
};

template <typename Real>
struct EmbeddedChoices : Step {
  const std::shared_ptr<Inputs<Choosers>> in;
  Similarities<Real> table = in->space.template similarities<Real>(in->answers.sharpness.rows > 0);
  Selection<Real> found = in->answers.template selection<Real>();

  explicit EmbeddedChoices(decltype(in) in) : Step(in->answers.count()), in(in) {}

  bool compute() {
    if (!table.compute() || !found.compute(table.table(), table.logarithms)) return false;
    std::copy(found.total.begin(), found.total.end(), result.data());
    return true;
  }
  void propagate(const double* weight) override {
    in->answers.propagate(found, weight, table.slope());
    in->space.propagate(table.adjoint());
  }
};

struct OwnPairChoices : Step {
  const std::shared_ptr<Inputs<Choosers>> in;
  Selection<float> found = in->answers.selection<float>();
  OwnPairs pairs{in->space.space<float>(), in->space.exponential(), in->space.kernel(), found};

  explicit OwnPairChoices(decltype(in) in) : Step(in->answers.count()), in(in) {}

  bool compute() {
    const bool safe = pairs.compute(in->answers.sharpness.rows > 0);
    std::copy(found.total.begin(), found.total.end(), result.data());
    return safe;
  }
  void propagate(const double* weight) override {
    in->answers.propagate(found, weight);
    in->space.propagate(pairs.adjoint(weight));
  }
};

struct Raters {
  Operand table;
  RatingTable data;
  int n_ratings;
};

template <typename Real>
struct EmbeddedRatings : Step {
  const std::shared_ptr<Inputs<Raters>> in;
  const Raters& raters = in->answers;
  const int count = raters.table.rows;
  Similarities<Real> table = in->space.template similarities<Real>(true);
  Ratings<Real> found{raters.data, raters.table.by_rows<double>(), raters.n_ratings};

  explicit EmbeddedRatings(decltype(in) in) : Step(2 * in->answers.table.rows), in(in) {}

  bool compute() {
    if (!table.compute() || !found.compute(table.table())) return false;
    for (int k = 0; k < 2 * count; ++k) result[k] = found.total[k % count][k / count];
    return true;
  }
  void propagate(const double* by_result) override {
    const Rows<double> weight(count, 2);
    for (int k = 0; k < 2 * count; ++k) weight[k % count][k / count] = by_result[k];
    raters.table.add(found.add_slopes(weight, table.slope()));
    in->space.propagate(table.adjoint());
  }
};

template <typename Z, typename Weight, typename Rho, typename Form, typename Bias>
auto tuned_log_similarities(const Z& z, const Weight& weight, const Rho& rho, const Form& shape,
                            const Bias& bias, double smoothing, const Indices& form,
                            const Table& pairs, std::ostream*) {
  Embedding space{z, weight, rho, shape, bias, smoothing, form, PairTable(pairs)};
  auto step = first_in_range<LogSimilarities<float>, LogSimilarities<double>>(std::move(space),
                                                                              NoAnswers());
  using Scalar = stan::return_type_t<Z, Weight, Rho, Form, Bias>;
  return Results<Scalar>(std::move(step)).next(pairs[0].size());
}

template <typename Z, typename Weight, typename Rho, typename Form, typename Bias, typename Lapse,
          typename Sharp>
auto tuned_choices(const Z& z, const Weight& weight, const Rho& rho, const Form& shape,
                   const Bias& bias, double smoothing, const Indices& form, const Table& pairs,
                   const Lapse& lapse, const Sharp& sharpness, const Table& blocks,
                   const Indices& option, const Indices& lapse_row, std::ostream*) {
  Embedding space{z, weight, rho, shape, bias, smoothing, form, PairTable(pairs)};
  Choosers choosers{lapse, sharpness, blocks, option, lapse_row};
  const int count = choosers.count();
  const auto attempts =
      space.single() && !space.bias.rows && form[OWN_PAIRS]
          ? first_in_range<OwnPairChoices, EmbeddedChoices<double>, Choosers>
          : first_in_range<EmbeddedChoices<float>, EmbeddedChoices<double>, Choosers>;
  auto step = attempts(std::move(space), std::move(choosers));
  using Scalar = stan::return_type_t<Z, Weight, Rho, Form, Bias, Lapse, Sharp>;
  return Results<Scalar>(std::move(step)).next(count);
}

template <typename Z, typename Weight, typename Rho, typename Form, typename Bias, typename Rater>
auto tuned_ratings(const Z& z, const Weight& weight, const Rho& rho, const Form& shape,
                   const Bias& bias, double smoothing, const Indices& form, const Table& pairs,
                   const Rater& rater, const std::vector<Eigen::MatrixXd>& shares,
                   const Indices& n_levels, const Indices& scale, const Indices& count,
                   const Indices& pair, const Indices& level, int ways, std::ostream*) {
  Embedding space{z, weight, rho, shape, bias, smoothing, form, PairTable(pairs)};
  RatingTable data{{},          n_levels.data(), scale.data(), count.data(),
                   pair.data(), level.data(),    ways};
  for (const Eigen::MatrixXd& share : shares) data.share.push_back(share.data());
  Raters raters{rater, std::move(data), static_cast<int>(pair.size())};
  auto step = first_in_range<EmbeddedRatings<float>, EmbeddedRatings<double>>(std::move(space),
                                                                              std::move(raters));
  using Scalar = stan::return_type_t<Z, Weight, Rho, Form, Bias, Rater>;
  return Results<Scalar>(std::move(step)).template next<-1>(count.size(), 2);
}

}  // namespace bayessim

using bayessim::tuned_choices;
using bayessim::tuned_log_similarities;
using bayessim::tuned_ratings;
