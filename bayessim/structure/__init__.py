"""What a space says of its stimuli: a tree, how well categories fit, and sparse dimensions."""
