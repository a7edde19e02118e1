// Many of Stan's variables at once. One by one, each would cost two calls that are not inlined.
#pragma once

#include <stan/model/model_header.hpp>

namespace bayessim {

// They lie side by side, and only gather derivatives.
__attribute__((flatten, noinline)) inline stan::math::vari* new_nodes(const double* values,
                                                                      std::size_t count) {
  using stan::math::vari;
  vari* nodes = stan::math::ChainableStack::instance_->memalloc_.alloc_array<vari>(count);
  for (std::size_t k = 0; k < count; ++k) ::new (nodes + k) vari(values[k], false);
  return nodes;
}

}  // namespace bayessim
