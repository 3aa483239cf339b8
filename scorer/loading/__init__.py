"""Brings records in: read (files, sources) → check (records, courses) → write (writing), all or nothing."""

from scorer.loading.load import load_file, load_table, read_table
from scorer.loading.report import LoadReport

__all__ = ["LoadReport", "load_file", "load_table", "read_table"]
