"""A number for each pair of stimuli: ratings, and matrices."""
