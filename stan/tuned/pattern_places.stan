// Twin of reference/pattern_places.stan, in C++ (needs patterns.hpp).
matrix pattern_places(data matrix patterns, matrix loading);
