"""The experiments of the two papers. Run each as `python -m analyses.experiments.NAME`."""
