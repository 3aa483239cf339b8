import pytest

from scorer.records.drafting import Request, draft_config


@pytest.fixture
def draft_of(tmp_path):
    """Drafts term-by-term files, given as text by kind, whose keys are headed ID and Term."""

    def draft(files, names=None, **options):
        paths = {kind: tmp_path / (names or {}).get(kind, f"{kind}.csv") for kind in files}
        for kind, content in files.items():
            paths[kind].write_text(content, encoding="utf-8")
        return draft_config(Request(**{"student_id": "ID", "term": "Term"} | paths | options))

    return draft


@pytest.fixture
def load_draft(blank_loader):
    """Loads a draft's files, or those of the given kinds, and gives the loader."""

    def load(draft, *kinds):
        blank_loader.config = draft.config()
        for kind in kinds or draft.files:
            assert blank_loader.load(kind, draft.files[kind].read_bytes()).added
        return blank_loader

    return load
