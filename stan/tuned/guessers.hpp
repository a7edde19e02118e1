// Twin of reference/guesser_priors.stan.
#pragma once

#include "externals.hpp"

namespace bayessim {

// The program's data.
struct Routes {
  const Indices &count, &place, &row;
  const double *centre, *spread;
};

class GuesserPriors : public Step {
 public:
  GuesserPriors(Operand trait, Operand centre, Operand spread, Routes routes)
      : Step(routes.count.size()),
        trait_(std::move(trait)),
        centre_(std::move(centre)),
        spread_(std::move(spread)),
        routes_(routes) {
    std::vector<double> log_spread = spread_.list();
    for (double& x : log_spread) x = std::log(x);
    result.clear();
    for_traits([&](int route, int, int row, double attending, double guessed) {
      result[route] += 0.5 * (attending * attending - guessed * guessed) + log_spread[row];
    });
  }

  void propagate(const double* by_result) override {
    for_traits([&](int route, int k, int row, double attending, double guessed) {
      const double by = by_result[route], scaled = by / spread_[row];
      trait_.add(routes_.place[k] - 1, scaled * attending - by * guessed / routes_.spread[k]);
      centre_.add(row, -scaled * attending);
      spread_.add(row, scaled * (1 - attending * attending));
    });
  }

 private:
  const Operand trait_, centre_, spread_;
  const Routes routes_;

  // With each trait's standard scores under the two priors.
  template <typename Work>
  void for_traits(Work work) const {
    for (int route = 0, k = 0; route < int(routes_.count.size()); ++route) {
      for (const int end = k + routes_.count[route]; k < end; ++k) {
        const int row = routes_.row[k] - 1;
        const double own = trait_[routes_.place[k] - 1];
        work(route, k, row, (own - centre_[row]) / spread_[row],
             (own - routes_.centre[k]) / routes_.spread[k]);
      }
    }
  }
};

template <typename Traits, typename Centre, typename Spread, typename Data>
auto guesser_priors(const Traits& trait, const Centre& centre, const Spread& spread,
                    const Indices& count, const Indices& place, const Indices& row,
                    const Data& own_centre, const Data& own_spread, std::ostream*) {
  const Routes routes{count, place, row, own_centre.data(), own_spread.data()};
  auto step = std::make_unique<GuesserPriors>(trait, centre, spread, routes);
  return Results<stan::return_type_t<Traits, Centre, Spread>>(std::move(step)).next(count.size());
}

}  // namespace bayessim

using bayessim::guesser_priors;
