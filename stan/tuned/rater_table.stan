// Twin of reference/rater_table.stan, in C++ (needs raters.hpp).
matrix rater_table(vector trait, vector typical_log_s, vector near_log_s, data array[,] int place,
                   data array[] int weight_row, data array[] int scale, data array[] int n_levels,
                   data array[] vector step_width, data vector least_noise, data real most_lapse);
