"""Bayesian psychological embeddings from similarity judgments."""

from importlib.metadata import version

import lazy_loader

# __init__.pyi lists the public names. Each is imported at its first use, so that reading a table
# does not wait for Matplotlib, and the command line handles Ctrl-C from its first moment.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
__version__ = version("bayessim")
