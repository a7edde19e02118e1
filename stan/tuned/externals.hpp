// How the C++ joins Stan's automatic differentiation. A Stan file that declares one of its
// functions names the header that has it, and the build includes that after this one.
#pragma once

#include <memory>
#include <stan/model/model_header.hpp>

#include "nodes.hpp"
#include "rows.hpp"

namespace bayessim {

using Indices = std::vector<int>;

// An argument's values, by columns, and where their derivatives go unless they are data.
class Operand {
 public:
  template <typename Matrix, stan::require_eigen_t<Matrix>* = nullptr>
  Operand(const Matrix& matrix) : Operand(matrix.rows(), matrix.cols()) {
    const auto& plain = stan::math::to_ref(matrix);
    if constexpr (stan::is_var<stan::scalar_type_t<Matrix>>::value) allocate_nodes();
    for (int d = 0, k = 0; d < columns; ++d) {
      for (int i = 0; i < rows; ++i) keep(k++, plain.coeff(i, d));
    }
  }
  Operand(double value) : Operand(1, 1) { keep(0, value); }
  Operand(const stan::math::var& value) : Operand(1, 1) { allocate_nodes(), keep(0, value); }

  const int rows, columns;
  double operator[](int k) const { return values_[k]; }
  const double* column(int d) const { return &values_[d * rows]; }
  std::vector<double> list() const { return {column(0), column(columns)}; }

  template <typename Real>
  Rows<Real> by_rows() const {
    Rows<Real> found(rows, columns);
    for (int i = 0; i < rows; ++i) {
      for (int d = 0; d < columns; ++d) found[i][d] = values_[d * rows + i];
    }
    return found;
  }

  void add(int k, double derivative) const { nodes_[k]->adj_ += derivative; }
  void add(const double* by) const {
    for (int k = 0; nodes_ && k < rows * columns; ++k) add(k, by[k]);
  }
  template <typename Real>
  void add(const Rows<Real>& by) const {
    for (int d = 0; nodes_ && d < columns; ++d) {
      for (int i = 0; i < rows; ++i) add(d * rows + i, by[i][d]);
    }
  }

 private:
  Buffer<double> values_;
  stan::math::vari** nodes_ = nullptr;

  Operand(int rows, int columns) : rows(rows), columns(columns), values_(rows * columns) {}
  void allocate_nodes() {
    auto& arena = stan::math::ChainableStack::instance_->memalloc_;
    nodes_ = arena.alloc_array<stan::math::vari*>(values_.size());
  }
  void keep(int k, double value) { values_[k] = value; }
  void keep(int k, const stan::math::var& value) {
    values_[k] = value.val(), nodes_[k] = value.vi_;
  }
};

// A computation with many results, which is one node of the reverse pass.
struct Step {
  const Buffer<double> result;

  explicit Step(std::size_t size) : result(size) {}
  virtual ~Step() = default;
  virtual void propagate(const double* by_result) = 0;
};

// A step's results as Stan's scalars. Without a step they are NaN.
template <typename Scalar>
class Results {
 public:
  explicit Results(std::unique_ptr<Step> step) : owned_(std::move(step)), step_(owned_.get()) {
    if constexpr (stan::is_var<Scalar>::value) {
      if (step_) attach();
    }
  }

  // The next so many, by columns.
  template <int COLUMNS = 1>
  Eigen::Matrix<Scalar, -1, COLUMNS> next(int rows, int columns = 1) {
    Eigen::Matrix<Scalar, -1, COLUMNS> found(rows, columns);
    if (!step_) return found.setConstant(stan::math::NOT_A_NUMBER);
    const int first = std::exchange(taken_, taken_ + rows * columns);
    for (int k = 0; k < rows * columns; ++k) {
      if constexpr (stan::is_var<Scalar>::value) {
        found(k) = nodes_ + first + k;
      } else {
        found(k) = step_->result[first + k];
      }
    }
    return found;
  }

 private:
  struct Kept : stan::math::chainable_alloc {  // until Stan frees the gradient's memory
    std::unique_ptr<Step> step;
  };
  std::unique_ptr<Step> owned_;
  Step* step_;
  stan::math::vari* nodes_ = nullptr;
  int taken_ = 0;

  void attach() {
    using namespace stan::math;
    const std::size_t size = step_->result.size();
    (new Kept)->step = std::move(owned_);
    nodes_ = new_nodes(step_->result.data(), size);
    reverse_pass_callback([step = step_, nodes = nodes_, size] {
      const Buffer<double> by_result(size);
      for (std::size_t k = 0; k < size; ++k) by_result[k] = nodes[k].adj_;
      step->propagate(by_result.data());
    });
  }
};

}  // namespace bayessim
