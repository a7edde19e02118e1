// Stan's base class has the compiler make sixteen copies of a program's log density: with and
// without constants, the Jacobian and the gradient, for two kinds of vector. This one makes two,
// with and without the Jacobian, and answers every call with them.
#pragma once

#include <stan/model/model_header.hpp>

namespace stan::model {

template <typename Program>
class lean_model : public model_base_crtp<lean_model<Program>> {
  using Vars = Eigen::Matrix<math::var, -1, 1>;

  const Program& program() const { return static_cast<const Program&>(*this); }

 public:
  explicit lean_model(std::size_t size) : model_base_crtp<lean_model>(size) {}

  // Constants are always kept, which is right too for a caller who could do without them.
  template <bool, bool jacobian, typename T>
  T log_prob(Eigen::Matrix<T, -1, 1>& position, std::ostream* messages) const {
    if constexpr (std::is_same_v<T, math::var>) {
      return program().template log_prob<false, jacobian>(position, messages);
    } else {
      math::nested_rev_autodiff scope;
      Vars copy = position;
      return log_prob<false, jacobian>(copy, messages).val();
    }
  }

  template <bool, bool jacobian, typename T>
  T log_prob(std::vector<T>& position, std::vector<int>&, std::ostream* messages) const {
    Eigen::Matrix<T, -1, 1> copy = math::to_vector(position);
    return log_prob<false, jacobian>(copy, messages);
  }

  template <typename Rng>
  void write_array(Rng& rng, Eigen::VectorXd& position, Eigen::VectorXd& values, bool derived,
                   bool generated, std::ostream* messages) const {
    program().write_array(rng, position, values, derived, generated, messages);
  }

  template <typename Rng>
  void write_array(Rng& rng, std::vector<double>& position, std::vector<int>&,
                   std::vector<double>& values, bool derived, bool generated,
                   std::ostream* messages) const {
    Eigen::VectorXd copy = math::to_vector(position), found;
    write_array(rng, copy, found, derived, generated, messages);
    values = math::to_array_1d(found);
  }
};

}  // namespace stan::model

// The C++ that stanc writes derives the program from this name.
#define model_base_crtp lean_model
