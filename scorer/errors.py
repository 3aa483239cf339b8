"""The errors that a user can mend, shown as a message with no traceback."""


class ScorerError(Exception):
    """Names what is at fault and the way to mend it.

    One raised during a run is logged and shown to every reader of `runs`, so it holds no student's data.
    """


class RunInProgress(ScorerError):
    """Another process holds the run's lock."""


class DateRefused(ScorerError):
    """A run cannot be made as of this date."""


def missing_extra(library: str, extra: str) -> str:
    """The message for a library that comes with one of the package's extras."""
    return f"{library} is not installed. Add it with: pip install 'student-risk-scorer[{extra}]'"
