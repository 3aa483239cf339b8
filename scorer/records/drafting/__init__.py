"""Drafts a config from an institution's own files."""

from scorer.records.drafting.draft import Draft
from scorer.records.drafting.persistence import TermFiles, draft_persistence
from scorer.records.drafting.recorded import draft_recorded

__all__ = ["Draft", "TermFiles", "draft_persistence", "draft_recorded"]
