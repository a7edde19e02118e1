// Twin of reference/board_likelihood.stan, in C++ (needs boards.hpp).
real boards_log_likelihood(matrix z, matrix weight, vector noise, data array[] int row,
                           data array[] int count, data array[] int item, data matrix place);
