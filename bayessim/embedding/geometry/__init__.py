"""What the draws identify of a space: its frame, its axes and the weights on them."""
