// Twin of reference/choice_likelihood.stan. The C++ answers NaN where similarities underflow.
#include selection.stan

real tuned_selection(vector log_s, vector lapse, vector sharpness, data array[,] int blocks,
                     data array[] int option, data array[] int lapse_row);

real choices_log_likelihood(vector log_s, vector lapse, vector sharpness, data array[,] int blocks,
                            data array[] int option, data array[] int lapse_row) {
  real total = tuned_selection(log_s, lapse, sharpness, blocks, option, lapse_row);
  return is_nan(total)
         ? selection_log_likelihood(log_s, lapse, sharpness, blocks, option, lapse_row) : total;
}
