"""The model's maths in NumPy: distances, kernels, selection probabilities and simulation."""
