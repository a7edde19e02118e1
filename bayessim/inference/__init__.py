"""Optima and draws of any Stan program, from either sampler."""
