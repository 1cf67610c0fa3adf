"""Tests a PyTorch backend's embedding_bag and embedding, by running the `bagcheck` program."""

from bagcheck._program import InputError, RunError
from bagcheck._report import BackendReport, Counts, Finding, Report
from bagcheck._run import run

__all__ = ["BackendReport", "Counts", "Finding", "InputError", "Report", "RunError", "run"]
