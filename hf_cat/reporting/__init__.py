"""Reports: each is one HTML file, with no scripts and nothing to fetch."""

from hf_cat.reporting.pages import comparison_report, evaluation_report, training_report

__all__ = ["comparison_report", "evaluation_report", "training_report"]
