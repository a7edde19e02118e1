"""Bayesian psychological embeddings from similarity judgments."""
