// What all tables of pairs share. Such a table lists each distinct pair of stimuli under each row
// of weights that judged it, in three arrays: the rows, the first points, and the second ones.
data {
  // These affect only speed, and only in the C++.
  int<lower=0, upper=1> single_precision;
  int<lower=1> n_threads;
}
transformed data {
  array[4] int form = {kernel, euclidean, single_precision, n_threads};
}
