// The functions that this folder's Stan files declare: Stan's types in, adjoints out.
#pragma once

#include <stan/model/model_header.hpp>

#include "likelihood.hpp"

namespace bayessim {

using Indices = std::vector<int>;
using stan::math::value_of;
using stan::math::var;

template <typename Matrix>
Rows to_rows(const Matrix& matrix) {
  Rows rows(matrix.rows(), matrix.cols());
  for (int i = 0; i < matrix.rows(); ++i) {
    for (int d = 0; d < matrix.cols(); ++d) rows[i][d] = value_of(matrix(i, d));
  }
  return rows;
}

template <typename Vector>
std::vector<double> to_values(const Vector& vector) {
  std::vector<double> values(vector.size());
  for (int i = 0; i < vector.size(); ++i) values[i] = value_of(vector(i));
  return values;
}

// Pairs each parameter with its derivative, and passes over whatever is data.
struct Partials {
  std::vector<var> operands;
  std::vector<double> derivatives;

  void add(double, double) {}
  void add(const var& operand, double derivative) {
    operands.push_back(operand);
    derivatives.push_back(derivative);
  }
  template <typename Vector>
  void add_vector(const Vector& vector, const double* by) {
    for (int i = 0; i < vector.size(); ++i) add(vector(i), by[i]);
  }
  template <typename Matrix>
  void add_matrix(const Matrix& matrix, const Rows& by) {
    for (int d = 0; d < matrix.cols(); ++d) {
      for (int i = 0; i < matrix.rows(); ++i) add(matrix(i, d), by[i][d]);
    }
  }
  void propagate() const {
    for (std::size_t i = 0; i < operands.size(); ++i) operands[i].adj() += derivatives[i];
  }
  template <typename Result>
  Result attach(double value) const {
    if constexpr (stan::is_var<Result>::value) {
      return stan::math::precomputed_gradients(value, operands, derivatives);
    } else {
      return value;
    }
  }
};

// The pair table is the program's data, so it outlives a reverse pass.
inline PairTable pair_table(const Indices& row, const Indices& first, const Indices& second) {
  return {static_cast<int>(row.size()), row.data(), first.data(), second.data()};
}

inline People zero_adjoint(const People& people) {
  return {std::vector<double>(people.lapse.size()), std::vector<double>(people.sharpness.size())};
}

template <typename Z, typename Weight, typename Rho, typename Form, typename Lapse, typename Sharp,
          typename Result = stan::return_type_t<Z, Weight, Rho, Form, Lapse, Sharp>>
Result tuned_likelihood(const Z& z_, const Weight& weight_, const Rho& rho, const Form& shape_,
                        const Lapse& lapse_, const Sharp& sharpness_, int exponential,
                        int euclidean, double smoothing, const Indices& pair_row,
                        const Indices& pair_first, const Indices& pair_second, const Table& blocks,
                        const Indices& option, const Indices& lapse_row, int n_shards,
                        int n_threads, std::ostream*) {
  const auto& z = stan::math::to_ref(z_);
  const auto& weight = stan::math::to_ref(weight_);
  const auto& shape = stan::math::to_ref(shape_);
  const auto& lapse = stan::math::to_ref(lapse_);
  const auto& sharpness = stan::math::to_ref(sharpness_);
  const Space space{to_rows(z),     to_rows(weight), value_of(rho), smoothing * smoothing,
                    euclidean != 0, pair_table(pair_row, pair_first, pair_second)};
  const People people{to_values(lapse), to_values(sharpness)};
  const std::vector<double> form = to_values(shape);

  double total = 0;
  People by_people = zero_adjoint(people);
  const Gradient gradient = likelihood_gradient(
      space, {exponential != 0, form[0], form[1], form[2], form[3]}, people,
      read_blocks(blocks, option.data(), lapse_row.data()), n_shards, n_threads, total, by_people);
  if (gradient.unsafe != 0) return stan::math::NOT_A_NUMBER;

  const ShapeAdjoint& by = gradient.shape;
  const double by_shape[] = {by.tau, by.rate, by.floor, by.exponent};
  Partials partials;
  partials.add_matrix(z, gradient.space.z);
  partials.add_matrix(weight, gradient.space.weight);
  partials.add(rho, gradient.space.rho);
  partials.add_vector(shape, by_shape);
  partials.add_vector(lapse, by_people.lapse.data());
  partials.add_vector(sharpness, by_people.sharpness.data());
  return partials.attach<Result>(total);
}

template <typename LogSimilarity, typename Lapse, typename Sharp,
          typename Result = stan::return_type_t<LogSimilarity, Lapse, Sharp>>
Result tuned_selection(const LogSimilarity& log_s_, const Lapse& lapse_, const Sharp& sharpness_,
                       const Table& blocks, const Indices& option, const Indices& lapse_row,
                       std::ostream*) {
  const auto& log_s = stan::math::to_ref(log_s_);
  const auto& lapse = stan::math::to_ref(lapse_);
  const auto& sharpness = stan::math::to_ref(sharpness_);
  const People people{to_values(lapse), to_values(sharpness)};
  People by_people = zero_adjoint(people);
  std::vector<double> table = to_values(log_s), by_log_s(table.size());
  const double top = *std::max_element(table.begin(), table.end());
  double total = 0, unsafe = 0;
  for (double& value : table) {
    value -= top;
    if (people.sharpness.empty()) {
      value = std::exp(value);
      unsafe += !(value > LEAST_SIMILARITY);
    }
  }
  for (const Block& block : read_blocks(blocks, option.data(), lapse_row.data())) {
    total += selection_block(block, table.data(), people, by_log_s.data(), by_people, unsafe);
  }
  if (unsafe != 0) return stan::math::NOT_A_NUMBER;

  Partials partials;
  partials.add_vector(log_s, by_log_s.data());
  partials.add_vector(lapse, by_people.lapse.data());
  partials.add_vector(sharpness, by_people.sharpness.data());
  return partials.attach<Result>(total);
}

template <typename Z, typename Weight, typename Rho>
Eigen::Matrix<stan::return_type_t<Z, Weight, Rho>, -1, 1> tuned_distances(
    const Z& z_, const Weight& weight_, const Rho& rho, int euclidean, double smoothing,
    const Indices& pair_row, const Indices& pair_first, const Indices& pair_second, std::ostream*) {
  using namespace stan::math;
  arena_matrix<Eigen::Matrix<stan::value_type_t<Z>, -1, -1>> z = z_;
  arena_matrix<Eigen::Matrix<stan::value_type_t<Weight>, -1, -1>> weight = weight_;
  const PairTable pairs = pair_table(pair_row, pair_first, pair_second);
  const int n = pairs.size;
  auto make_space = [=] {
    return Space{to_rows(z), to_rows(weight), value_of(rho), smoothing * smoothing,
                 euclidean != 0, pairs};
  };
  arena_matrix<Eigen::VectorXd> squared(n), sums(n);
  distances_step(make_space(), 0, n, squared.data(), sums.data());

  arena_matrix<Eigen::Matrix<stan::return_type_t<Z, Weight, Rho>, -1, 1>> distance =
      squared.cwiseSqrt();
  if constexpr (stan::is_var<stan::return_type_t<Z, Weight, Rho>>::value) {
    reverse_pass_callback([=] {
      const Eigen::VectorXd slope = 0.5 * distance.adj().cwiseQuotient(distance.val());
      const Space space = make_space();
      SpaceAdjoint adjoint(space);
      distances_adjoint_step(space, 0, n, slope.data(), sums.data(), adjoint);
      adjoint.add_pull(space);
      Partials partials;
      partials.add_matrix(z, adjoint.z);
      partials.add_matrix(weight, adjoint.weight);
      partials.add(rho, adjoint.rho);
      partials.propagate();
    });
  }
  return distance;
}

template <typename Z, typename Weight, typename Rho, typename Form,
          typename Result = stan::return_type_t<Z, Weight, Rho, Form>>
Eigen::Matrix<Result, -1, 1> tuned_log_similarities(
    const Z& z_, const Weight& weight_, const Rho& rho, const Form& shape_, int exponential,
    int euclidean, double smoothing, const Indices& pair_row, const Indices& pair_first,
    const Indices& pair_second, std::ostream*) {
  using namespace stan::math;
  arena_matrix<Eigen::Matrix<stan::value_type_t<Z>, -1, -1>> z = z_;
  arena_matrix<Eigen::Matrix<stan::value_type_t<Weight>, -1, -1>> weight = weight_;
  arena_matrix<Eigen::Matrix<stan::value_type_t<Form>, -1, 1>> form = shape_;
  const PairTable pairs = pair_table(pair_row, pair_first, pair_second);
  const int n = pairs.size;
  auto make_space = [=] {
    return Space{to_rows(z), to_rows(weight), value_of(rho), smoothing * smoothing,
                 euclidean != 0, pairs};
  };
  const Shape shape{exponential != 0, value_of(form(0)), value_of(form(1)), value_of(form(2)),
                    value_of(form(3))};
  // The reverse pass needs these arrays as they are, so a gradient may call this only once.
  const PairArrays arrays = pair_arrays(n);
  const Space forward = make_space();
  double unsafe = 0;
  over_pairs(n, 1, 1, [&](int, int begin, int end) {
    distances_step(forward, begin, end, arrays.squared, arrays.sums);
    on_this_cpu([&] { similarities(shape, begin, end, arrays, true, unsafe); });
  });
  if (unsafe != 0) return Eigen::Matrix<Result, -1, 1>::Constant(n, NOT_A_NUMBER);

  arena_matrix<Eigen::Matrix<Result, -1, 1>> log_s =
      Eigen::Map<Eigen::VectorXd>(arrays.log_similarity, n);
  if constexpr (stan::is_var<Result>::value) {
    reverse_pass_callback([=] {
      Eigen::Map<Eigen::VectorXd>(arrays.slope, n) = log_s.adj();
      const Space space = make_space();
      SpaceAdjoint adjoint(space);
      ShapeAdjoint by;
      over_pairs(n, 1, 1, [&](int, int begin, int end) {
        on_this_cpu([&] { add_kernel_adjoint(shape, begin, end, arrays, by); });
        distances_adjoint_step(space, begin, end, arrays.slope, arrays.sums, adjoint);
      });
      adjoint.add_pull(space);
      const double by_shape[] = {by.tau, by.rate, by.floor, by.exponent};
      Partials partials;
      partials.add_matrix(z, adjoint.z);
      partials.add_matrix(weight, adjoint.weight);
      partials.add(rho, adjoint.rho);
      partials.add_vector(form, by_shape);
      partials.propagate();
    });
  }
  return log_s;
}

}  // namespace bayessim

using bayessim::tuned_distances;
using bayessim::tuned_likelihood;
using bayessim::tuned_log_similarities;
using bayessim::tuned_selection;
