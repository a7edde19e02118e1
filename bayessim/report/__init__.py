"""One self-contained HTML page for a fit or a comparison."""

from bayessim.report.page import write_report

__all__ = ["write_report"]
