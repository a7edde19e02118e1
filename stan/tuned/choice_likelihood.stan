// Twin of reference/choice_likelihood.stan (needs choice_steps.hpp).
// The C++ answers NaN where similarities underflow.
#include selection.stan

vector tuned_selection(vector log_s, vector lapse, vector sharpness, data array[,] int blocks,
                       data array[] int option, data array[] int lapse_row);

vector choices_log_likelihood(vector log_s, vector lapse, vector sharpness,
                              data array[,] int blocks, data array[] int option,
                              data array[] int lapse_row) {
  vector[rows(lapse) + !rows(lapse)] total = tuned_selection(log_s, lapse, sharpness, blocks,
                                                             option, lapse_row);
  return is_nan(total[1])
         ? selection_log_likelihood(log_s, lapse, sharpness, blocks, option, lapse_row) : total;
}
