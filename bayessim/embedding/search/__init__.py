"""Optimising: the starts of chains, the number of axes, and the point estimate."""
