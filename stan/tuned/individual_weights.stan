// Twin of reference/individual_weights.stan, in C++ (needs individuals.hpp).
tuple(matrix, matrix, vector, real) individual_weights(matrix expected, matrix raw, vector spreads,
                                                       vector pull, vector unit,
                                                       data int fixed_sum);
