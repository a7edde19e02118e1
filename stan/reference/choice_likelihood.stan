// Selection in the Stan language alone, for any program that has pairs' log similarities.
#include selection.stan

vector choices_log_likelihood(vector log_s, vector lapse, vector sharpness,
                              data array[,] int blocks, data array[] int option,
                              data array[] int lapse_row) {
  return selection_log_likelihood(log_s, lapse, sharpness, blocks, option, lapse_row);
}
