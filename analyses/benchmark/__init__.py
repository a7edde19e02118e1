"""The figures of docs/benchmarks.md. Run `python -m analyses.benchmark --help`."""
