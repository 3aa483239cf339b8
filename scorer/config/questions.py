"""The questions that a drafted config leaves to the user, each as a setting whose value is "?"."""

from scorer.config.records import Layouts

SHOWN = 20


def open_questions(layouts: Layouts, kind: str) -> list[str]:
    """What must be said before one kind of record can be loaded, with the way to say it."""
    places = [place[1:] for place in layouts.unanswered if place[0] == kind]
    codes = [place[1] for place in places if len(place) > 1]
    listed = ", ".join(codes[:SHOWN]) + (f" and {len(codes) - SHOWN} more" if len(codes) > SHOWN else "")
    grade, outcome = layouts.courses.grade, layouts.outcomes.kind
    kinds = '"award", "withdrawn", "transfer" or "excluded" (for a death or military service)'
    questions = {
        "pass_mark": f'Which mark in "{grade}" just passes? '
        "Set records.courses.pass_mark, or give init --pass-mark.",
        "lower_is_better": f'Are lower marks in "{grade}" better, as in Germany? '
        "Set records.courses.lower_is_better to true or false.",
        "grades": f'What do these grades in "{grade}" mean: {listed}? In records.courses.grades, set each '
        'result to "passed", "failed", "withdrawn", "incomplete" or "audit". '
        "Or give init --means GRADE=RESULT.",
        "kinds": f'What do these values of "{outcome}" mean: {listed}? In records.outcomes.kinds, set each '
        f"to {kinds}. Or give init --means VALUE=KIND for each, or --outcome-kind KIND for all.",
        "default_kind": "What kind of outcome is every row? Set records.outcomes.default_kind "
        f"to {kinds}. Or give init --outcome-kind KIND.",
    }
    settings = dict.fromkeys(place[0] for place in places)
    return [questions.get(name, f"What is records.{kind}.{name}?") for name in settings]
