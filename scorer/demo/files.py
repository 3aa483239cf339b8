"""Finds a public data set's files from the path that the user gave."""

from pathlib import Path

from scorer.errors import ScorerError

# Each file's name up to the first dot. Where it is one kind of record, these are in the order of loading.
STEMS = {
    "portalegre": {"students": "data"},
    "midfield": {"terms": "calendar", "students": "student", "enrolments": "term", "outcomes": "degree"},
    "oulad": {
        name: name
        for name in (
            "courses",
            "studentInfo",
            "studentRegistration",
            "assessments",
            "studentAssessment",
            "vle",
            "studentVle",
        )
    },
}
WANTED = {
    "portalegre": "data.csv of UCI data set 697, or its folder",
    "midfield": "a folder with one institution's calendar, student, term and degree files",
    "oulad": "a folder with the seven files of the Open University Learning Analytics Dataset",
}


def find_files(preset: str, path: Path | None) -> dict[str, Path]:
    """The path is one of the files, their folder, or a folder above that."""
    if preset not in STEMS:
        raise ScorerError(
            f"There is no demo {preset!r}. Choose {', '.join(STEMS)}, or none for a simulated college."
        )
    advice = f"`scorer demo {preset} PATH` needs {WANTED[preset]}."
    if path is None:
        raise ScorerError(advice)
    if not path.exists():
        raise ScorerError(f"There is nothing at {path}. {advice}")
    stems = STEMS[preset]
    if path.is_file() and len(stems) == 1:
        return dict.fromkeys(stems, path)
    top = path.parent if path.is_file() else path / preset if (path / preset).is_dir() else path
    for folder in [top, *(sorted(top.glob("*/")) if path.is_dir() else ())]:
        found = {kind: sorted(folder.glob(f"{stem}.csv*")) for kind, stem in stems.items()}
        if all(found.values()):
            return {kind: paths[0] for kind, paths in found.items()}
    missing = [f"{stem}.csv" for stem in stems.values() if not any(top.glob(f"{stem}.csv*"))]
    raise ScorerError(f"{top} has no {', '.join(missing)}. {advice}")
