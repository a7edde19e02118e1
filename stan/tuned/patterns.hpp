// Twin of reference/pattern_places.stan. Stan's own product is compiled for the oldest CPUs.
#pragma once

#include "externals.hpp"

namespace bayessim {

struct PatternPlaces : Step {
  const double* patterns;  // the program's data, by columns
  const int count;
  const Operand loading;

  PatternPlaces(const double* patterns, int count, Operand loading_)
      : Step(count * loading_.columns),
        patterns(patterns),
        count(count),
        loading(std::move(loading_)) {
    const Rows<double> places(count, loading.columns);
    product_step(patterns, 1, count, loading.by_rows<double>(), count, loading.rows, places);
    for (int d = 0; d < loading.columns; ++d) {
      for (int i = 0; i < count; ++i) result[d * count + i] = places[i][d];
    }
  }

  void propagate(const double* by_result) override {
    const Rows<double> by_places(count, loading.columns), by_loading(loading.rows, loading.columns);
    for (int d = 0; d < loading.columns; ++d) {
      for (int i = 0; i < count; ++i) by_places[i][d] = by_result[d * count + i];
    }
    product_step(patterns, count, 1, by_places, loading.rows, count, by_loading);
    loading.add(by_loading);
  }
};

template <typename Patterns, typename Loading>
auto pattern_places(const Patterns& patterns, const Loading& loading, std::ostream*) {
  auto step = std::make_unique<PatternPlaces>(patterns.data(), patterns.rows(), loading);
  return Results<stan::return_type_t<Loading>>(std::move(step))
      .template next<-1>(patterns.rows(), loading.cols());
}

}  // namespace bayessim

using bayessim::pattern_places;
