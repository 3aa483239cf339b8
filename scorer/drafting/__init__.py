"""Drafts a config from an institution's own files."""

from scorer.drafting.draft import Draft
from scorer.drafting.persistence import TermFiles, draft_persistence
from scorer.drafting.recorded import draft_recorded

__all__ = ["Draft", "TermFiles", "draft_persistence", "draft_recorded"]
