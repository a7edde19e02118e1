// Keeps a program and its data in memory, and answers requests about its log density.
// It is compiled with the program, so that Stan's headers are read only once.
#pragma once

#include <stan/model/model_header.hpp>
#include <stan/optimization/bfgs.hpp>

#include "messages.hpp"
#include "nodes.hpp"

stan::model::model_base& new_model(stan::io::var_context& data, unsigned int seed,
                                   std::ostream* messages);

namespace bayessim {

using Eigen::VectorXd;
using Arrays = std::map<std::string, Array>;
using Model = stan::model::model_base;

// Positions are on Stan's unconstrained scale.
inline double log_density(const Model& model, const VectorXd& position, bool jacobian,
                          VectorXd& gradient) {
  stan::math::nested_rev_autodiff scope;
  stan::math::vari* nodes = new_nodes(position.data(), position.size());
  Eigen::Matrix<stan::math::var, -1, 1> x(position.size());
  for (int k = 0; k < x.size(); ++k) x[k] = nodes + k;
  stan::math::var value =
      jacobian ? model.log_prob_propto_jacobian(x, nullptr) : model.log_prob_propto(x, nullptr);
  value.grad();
  gradient = x.adj();
  return value.val();
}

// NaN wherever Stan would reject the position.
inline double usable_density(const Model& model, const VectorXd& position, bool jacobian,
                             VectorXd& gradient) {
  try {
    const double value = log_density(model, position, jacobian, gradient);
    if (std::isfinite(value) && gradient.allFinite()) return value;
  } catch (const std::domain_error&) {
  }
  return stan::math::NOT_A_NUMBER;
}

inline Arrays density(const Model& model, Message& request) {
  VectorXd gradient;
  const double value =
      log_density(model, request.vector("position"), request.integer("jacobian"), gradient);
  return {{"lp", to_array(value)}, {"gradient", to_array(gradient)}};
}

inline Arrays unconstrain(const Model& model, Message& request) {
  VectorXd position;
  model.transform_inits(request.context(), position, nullptr);
  return {{"position", to_array(position)}};
}

// The parameters and, with `derived`, the transformed parameters; but none that the request names.
inline Arrays constrain(const Model& model, Message& request) {
  const bool derived = request.integer("derived");
  std::vector<std::string> names;
  std::vector<std::vector<std::size_t>> shapes;
  model.get_param_names(names, derived, false);
  model.get_dims(shapes, derived, false);
  stan::rng_t unused(1);
  VectorXd values;
  model.write_array(unused, request.vector("position"), values, derived, false, nullptr);
  Arrays found;
  for (std::size_t i = 0, start = 0; i < names.size(); ++i) {
    std::size_t size = 1;
    for (std::size_t length : shapes[i]) size *= length;
    if (!request.arrays.count(names[i])) found[names[i]] = {shapes[i], values.segment(start, size)};
    start += size;
  }
  return found;
}

// Stan's own L-BFGS. A line search that stalls has still climbed.
inline Arrays optimise(const Model& model, Message& request) {
  const bool jacobian = request.integer("jacobian");
  auto downhill = [&](const VectorXd& position, double& value, VectorXd& gradient) {
    value = -usable_density(model, position, jacobian, gradient);
    gradient = -gradient;
    return std::isnan(value);
  };
  using namespace stan::optimization;
  BFGSMinimizer<decltype(downhill), LBFGSUpdate<>> search(downhill);
  search._conv_opts.maxIts = request.integer("iterations");
  search._conv_opts.tolRelGrad = 1e7;  // CmdStan's default
  VectorXd& position = request.vector("position");
  search.minimize(position);
  return {{"position", to_array(position)}, {"lp", to_array(-search.curr_f())}};
}

// Position-Verlet steps: half a drift, a kick, half a drift. `stride` is the step size times each
// coordinate's width. The draw, its density and the energies are taken at the middle of a kick.
// With `tuning`, `squares` and `fourths` are mean powers of the gradient; otherwise they are empty.
// A rejected position ends the run, and leaves NaN for the remaining energies.
inline Arrays leapfrog(const Model& model, Message& request) {
  const int steps = request.integer("steps");
  VectorXd &position = request.vector("position"), &momentum = request.vector("momentum");
  const VectorXd half = request.vector("stride") / 2;
  VectorXd gradient, draw, energy = VectorXd::Constant(steps, stan::math::NOT_A_NUMBER);
  const bool tuning = request.integer("tuning");
  VectorXd squares = VectorXd::Zero(tuning * half.size()), fourths = squares;
  double value = 0;
  for (int step = 0; step < steps; ++step) {
    draw = position + half.cwiseProduct(momentum);
    value = usable_density(model, draw, true, gradient);
    if (std::isnan(value)) break;
    momentum += half.cwiseProduct(gradient);
    energy[step] = momentum.squaredNorm() / 2 - value;
    momentum += half.cwiseProduct(gradient);
    position = draw + half.cwiseProduct(momentum);
    if (tuning) {
      squares += gradient.cwiseAbs2() * (1.0 / steps);
      fourths += gradient.cwiseAbs2().cwiseAbs2() * (1.0 / steps);
    }
  }
  return {{"position", to_array(position)}, {"momentum", to_array(momentum)},
          {"draw", to_array(draw)},         {"lp", to_array(value)},
          {"energy", to_array(energy)},     {"squares", to_array(squares)},
          {"fourths", to_array(fourths)}};
}

}  // namespace bayessim

// The first request brings the data. A reply's word is empty, or else an error in Stan's words.
int serve_requests() {
  using namespace bayessim;
  const std::map<std::string, Arrays (*)(const Model&, Message&)> answers = {
      {"density", density},
      {"unconstrain", unconstrain},
      {"constrain", constrain},
      {"optimise", optimise},
      {"leapfrog", leapfrog}};
  widen_pipes();
  const Model* model = nullptr;
  for (;;) {
    Message request = read_message(), reply;
    try {
      if (model) {
        reply.arrays = answers.at(request.word)(*model, request);
      } else {
        auto data = request.context();
        model = &new_model(data, 1, nullptr);
      }
    } catch (const std::exception& error) {
      reply.word = error.what();
    }
    write_message(reply);
  }
}
