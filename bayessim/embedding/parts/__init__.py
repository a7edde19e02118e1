"""The parts of the embedding model. Each has a Stan file in stan/parts."""
