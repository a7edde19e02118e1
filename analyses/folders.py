"""Where the analyses write."""

from pathlib import Path

RESULTS = Path(__file__).parent / "results"  # the measured figures, which are committed
OUTPUT = Path(__file__).parent / "output"  # fits and other working files, which are not
IMAGES = Path(__file__).parents[1] / "docs" / "images"
