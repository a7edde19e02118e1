// Twin of reference/guesser_priors.stan, in C++ (needs guessers.hpp).
vector guesser_priors(vector trait, vector centre, vector spread, data array[] int count,
                      data array[] int place, data array[] int trait_row, data vector own_centre,
                      data vector own_spread);
