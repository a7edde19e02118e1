// Twin of reference/rating_likelihood.stan, in C++ (needs ratings.hpp).
vector ratings_log_likelihood(vector log_s, matrix rater, data array[] matrix share,
                              data array[] int n_levels, data array[] int scale,
                              data array[] int count, data array[] int pair,
                              data array[] int level);
