"""The figures of docs/benchmarks.md.

`python -m analyses.benchmarks --help` lists those of the fit. The comparison_*, design_* and
dual_process_* modules are commands of their own: `python -m analyses.benchmarks.NAME`.
"""
