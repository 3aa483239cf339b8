"""Drafts a config from a college's own files. What the draft does not recognise, it does not trust."""

from pathlib import Path

from scorer.config.presets import preset_text
from scorer.errors import ScorerError
from scorer.records.drafting.by_term import draft_by_term
from scorer.records.drafting.draft import Draft
from scorer.records.drafting.recorded import draft_recorded
from scorer.records.drafting.request import Request

__all__ = ["Draft", "Request", "draft_config", "write_config"]

FORMS = """\
Use one of these forms:
  scorer init --preset NAME
  scorer init FILE --id COLUMN --outcome COLUMN --at-risk VALUE
  scorer init --id COLUMN --term COLUMN --enrolments FILE [--terms FILE] [--students FILE] [--outcomes FILE]
In the last, --courses FILE can stand beside the enrolments or in their place."""
OF_ONE_FILE = {"file", "student_id", "outcome", "at_risk", "protected", "inputs", "decimal", "encoding"}


def draft_config(request: Request) -> Draft:
    """Drafts from one file with an outcome column, or from term-by-term files."""
    given = request.given
    if request.file is not None and request.outcome and request.at_risk is not None and given <= OF_ONE_FILE:
        return draft_recorded(request, request.file, request.outcome, str(request.at_risk))
    mixes_forms = given & {"preset", "outcome", "at_risk"} or given >= {"file", "enrolments"}
    if request.student_id and request.term and given & {"file", "enrolments", "courses"} and not mixes_forms:
        return draft_by_term(request, request.student_id, request.term)
    raise ScorerError(FORMS)


def write_config(path: Path, request: Request, force: bool = False) -> Draft | None:
    """Writes a preset, or else a draft, which it returns. Only `force` replaces a different config."""
    if request.preset and request.given == {"preset"}:
        draft, text = None, preset_text(request.preset)
    else:
        draft = draft_config(request)
        draft.config()
        text = draft.text
    if not force and path.exists() and path.read_bytes() != text.encode():
        raise ScorerError(f"{path} already exists. Overwrite it with --force, or name another with --config.")
    path.write_bytes(text.encode())
    return draft
