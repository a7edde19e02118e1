/** Where the features expect each stimulus. */
matrix pattern_places(data matrix patterns, matrix loading) {
  return patterns * loading;
}
