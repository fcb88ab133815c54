"""One self-contained HTML page that compares runs of `evaluate`, and shows how a model learned."""

from stratagem.report.page import write_report

__all__ = ["write_report"]
