"""Brings records in: read (files, sources) → check (records, courses) → write (writing), all or nothing."""

from scorer.records.loading.load import load_file, load_records, load_table, read_table
from scorer.records.loading.report import LoadReport

__all__ = ["LoadReport", "load_file", "load_records", "load_table", "read_table"]
