/** Log similarities with the biases of each pair's two stimuli, if there are any. */
vector with_bias(vector log_s, vector bias, array[,] int pairs) {
  return rows(bias) > 0 ? log_s + bias[pairs[2]] + bias[pairs[3]] : log_s;
}
