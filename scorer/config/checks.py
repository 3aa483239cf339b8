"""Checks that the config's settings fit each other."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from datetime import date
from itertools import pairwise

from scorer.config.columns import PLACEHOLDER
from scorer.config.encoding import is_encoding
from scorer.config.mistakes import Mistake, Place
from scorer.config.settings import Config
from scorer.config.spelling import header_key, suggestion, value_key
from scorer.config.target import MAIN, TERM_END, RecordedSettings
from training.families import family_names

MAX_BRANCHES = 12
MAX_COLUMNS = 1_000
KINDS_OF_RECORDED_TARGET = ("students", "advisers")
# Features are named "[season]" and "gpa [mean]".
FEATURE_NAME = re.compile(r"^\[[a-z ]+\]$| \[(\d+ back|mean|minimum|change)\]$")

Mistakes = Iterator[Mistake]


def cross_check(config: Config) -> list[Mistake]:
    checks = (
        target,
        other_targets,
        columns,
        reserved_columns,
        inputs,
        reasons,
        derived,
        model,
        listing,
        contact,
        monitoring,
        records,
        sources,
    )
    return [mistake for check in checks for mistake in check(config)]


def unknown(place: Place, name: str, what: str, valid: Iterable[str]) -> Mistakes:
    valid = list(valid)
    if name not in valid:
        yield Mistake(place, f'"{name}" is not {what}. {suggestion(name, valid)}')


def repeated(place: Place, names: Iterable[str]) -> Mistakes:
    for name, count in Counter(map(value_key, names)).items():
        if count > 1:
            yield Mistake(place, f'"{name}" is there twice. Letter case and spaces do not tell two apart.')


def rising(numbers: Sequence[float]) -> bool:
    return all(low < high for low, high in pairwise(numbers))


def moment(config: Config, name: str) -> int | None:
    """The position of the checkpoint at which a column is known, if that is a checkpoint."""
    order = config.target.checkpoint_names
    return order.index(config.known_at(name)) if config.known_at(name) in order else None


def other_targets(config: Config) -> Mistakes:
    for name, other in config.targets.items():
        place = ("targets", name)
        if name.casefold() == MAIN or not re.fullmatch(r"[\w -]{1,40}", name):
            yield Mistake(place, f'needs a name of up to 40 letters, digits, - and _, other than "{MAIN}".')
        elif other.has_calendar != config.target.has_calendar:
            problem = "All targets read the same records, so either all are recorded or none is."
            yield Mistake((*place, "kind"), f"does not go with target.kind. {problem}")
        elif isinstance(other, RecordedSettings) and config.recorded:
            for mistake in target(config.for_target(name)):
                yield Mistake((*place, *mistake.place[1:]), mistake.problem)
            column = config.columns.get(other.column)
            if other.column != config.recorded.column and (column is None or column.input):
                problem = "should be target.column, or else one of the columns, with input = false."
                yield Mistake((*place, "column"), problem)


def target(config: Config) -> Mistakes:
    target = config.target
    if not isinstance(target, RecordedSettings):
        return
    yield from repeated(("target", "classes"), target.classes)
    if target.at_risk.casefold() not in map(str.casefold, target.classes):
        yield from unknown(("target", "at_risk"), target.at_risk, "one of target.classes", target.classes)
    if target.cuts and len(target.cuts) != len(target.classes) - 1:
        problem = f"{len(target.classes)} classes need {len(target.classes) - 1}: one between each two."
        yield Mistake(("target", "cuts"), problem)
    if not rising(target.cuts):
        yield Mistake(("target", "cuts"), "should rise.")
    yield from repeated(("target", "checkpoints"), target.checkpoint_names)
    for position, checkpoint in enumerate(target.checkpoints):
        place, column = ("target", "checkpoints", position, "reached"), checkpoint.reached
        if position == 0:
            if column:
                yield Mistake(place, "every student has reached the first checkpoint. Remove it.")
        elif column is None:
            yield Mistake(place, f'is needed: a column that is filled once "{checkpoint.name}" is reached.')
        elif column not in config.columns:
            yield from unknown(place, column, "a column", config.columns)
        elif moment(config, column) not in (position, None):
            yield Mistake(
                place,
                f'"{column}" is known at "{config.known_at(column)}", so it cannot show who has reached '
                f'"{checkpoint.name}". Set its `known`, or choose another column.',
            )


def columns(config: Config) -> Mistakes:
    if len(config.columns) > MAX_COLUMNS:
        yield Mistake(("columns",), f"there are {len(config.columns):,}, and the limit is {MAX_COLUMNS:,}.")
    recorded = isinstance(config.target, RecordedSettings)
    for name, column in config.columns.items():
        place = ("columns", name)
        if not name.strip() or "\0" in name or FEATURE_NAME.search(name):
            yield Mistake(place, "cannot be a column's name. Rename it, here and in the file.")
        if column.known is not None:
            yield from unknown(
                (*place, "known"), column.known, "a checkpoint", config.target.checkpoint_names
            )
        if recorded and column.record == "enrolments":
            problem = 'a recorded target has no enrolments. Remove it, or set target.kind = "persistence".'
            yield Mistake((*place, "record"), problem)
        if column.input and not column.branch and (config.model.protected_inputs or not column.protected):
            yield Mistake(
                (*place, "branch"), 'is needed for an input, such as "academic". Or set input = false.'
            )
        if column.groups and (column.kind != "number" or not rising(column.groups)):
            yield Mistake((*place, "groups"), "is for a number, and should rise.")
        if column.labels and column.kind != "category":
            yield Mistake((*place, "labels"), f"are for a category, and this is a {column.kind}.")
        yield from repeated((*place, "labels"), column.labels)
        if column.rollup and (column.record, column.kind) != ("enrolments", "number"):
            yield Mistake((*place, "rollup"), 'needs record = "enrolments" and kind = "number".')
        elif column.rollup not in (None, "courses", "credits_attempted") and moment(config, name) == 0:
            yield Mistake(
                (*place, "known"), f'"{column.rollup}" comes from grades, which wait for {TERM_END}.'
            )


def reserved_columns(config: Config) -> Mistakes:
    layouts = config.records
    roles = {
        ("students", layouts.students.student_id): "the student's id",
        ("students", layouts.students.name or ""): "the student's name",
        ("enrolments", layouts.enrolments.student_id): "the student's id",
    }
    roles |= {("students", name): "the time to an award" for name in layouts.outcomes.years_to_award}
    if isinstance(config.target, RecordedSettings):
        roles["students", config.target.column] = "the outcome"
        if header_key(config.target.column) == header_key(layouts.students.student_id):
            yield Mistake(("target", "column"), "is also the student's id.")
    by_key = {(record, header_key(name)): role for (record, name), role in roles.items() if name}
    for name, column in config.columns.items():
        if role := by_key.get((column.record, header_key(name))):
            yield Mistake(
                ("columns", name), f"is {role}, which is never an input. Remove it from the columns."
            )


def inputs(config: Config) -> Mistakes:
    if any(moment(config, name) is None for name in config.columns):
        last = [name for name, column in config.columns.items() if column.input]
    else:
        last = list(config.inputs(config.target.checkpoint_names[-1]))
    branches = {config.columns[name].branch for name in last} - {None}
    if not isinstance(config.target, RecordedSettings):
        branches.add(config.target.history_branch)
    elif not last and all(column.protected for column in config.columns.values()):
        yield Mistake(("columns",), "none is an input, so there is nothing to learn from.")
    if len(branches) > MAX_BRANCHES:
        listed = ", ".join(sorted(map(str, branches)))
        yield Mistake(
            ("columns",), f"there are {len(branches)} branches, and the limit is {MAX_BRANCHES}: {listed}."
        )


def reasons(config: Config) -> Mistakes:
    for name, column in config.columns.items():
        place = ("columns", name, "reason")
        for quoted in PLACEHOLDER.findall(column.reason if isinstance(column.reason, str) else ""):
            yield from unknown(place, quoted, "a column", ["value", *config.columns, *config.derived])
            behind = config.derived[quoted].operands if quoted in config.derived else (quoted,)
            for other in () if quoted == "value" else filter(config.columns.__contains__, behind):
                own, others = moment(config, name), moment(config, other)
                if not config.columns[other].may_be_reason:
                    yield Mistake(place, f'quotes "{other}", which is protected or barred from reasons.')
                elif own is not None and others is not None and others > own:
                    yield Mistake(
                        place, f'quotes "{other}", which is not known until "{config.known_at(other)}".'
                    )


def derived(config: Config) -> Mistakes:
    for name, rule in config.derived.items():
        if name in config.columns or FEATURE_NAME.search(name):
            yield Mistake(("derived", name), "a column or feature has this name. Choose another.")
        if (rule.ratio is None) == (rule.difference is None):
            yield Mistake(("derived", name), "needs exactly one of `ratio` and `difference`.")
        place = ("derived", name, "ratio" if rule.ratio else "difference")
        for operand in rule.operands:
            yield from unknown(place, operand, "a column", config.columns)
            if operand in config.columns and config.columns[operand].kind != "number":
                yield Mistake(place, f'"{operand}" is a {config.columns[operand].kind}, not a number.')


def model(config: Config) -> Mistakes:
    yield from unknown(("model", "family"), config.model.family, "a family", family_names())
    for family in config.model.challengers:
        yield from unknown(("model", "challengers"), family, "a family", family_names())


def listing(config: Config) -> Mistakes:
    settings, place = config.list, ("list", "programme")
    for name in settings.rules or ():
        if name not in config.columns:
            yield from unknown(("list", "rules"), name, "a column", config.columns)
    if settings.programme is None:
        if settings.per == "programme":
            yield Mistake(place, 'is needed when list.per is "programme".')
    elif (column := config.columns.get(settings.programme)) is None:
        yield from unknown(place, settings.programme, "a column", config.columns)
    elif column.kind != "category":
        yield Mistake(place, f'"{settings.programme}" is a {column.kind}, not a category.')
    elif column.protected:
        yield Mistake(
            place, f'"{settings.programme}" is protected, and the programme is shown on every list.'
        )
    shares = list(settings.bands.values())
    if not rising(shares) or shares[-1] != 1:
        yield Mistake(("list", "bands"), "the shares should rise, and the last should be 1.")


def contact(config: Config) -> Mistakes:
    settings = config.contact
    yield from repeated(("contact",), settings.columns)
    for name in settings.columns:
        column = config.columns[name]
        twins = [other for other in config.columns if other != name and header_key(other) == header_key(name)]
        if twins and twins[0] not in settings.columns:
            yield Mistake(("contact",), f'write "{name}" as it is under columns: "{twins[0]}".')
        elif column.protected:
            yield Mistake(("contact",), f'"{name}" is protected, and advisers would see it. Remove it.')
        elif name in (settings.email, settings.phone) and (column.input or column.kind != "text"):
            problem = "is a way to reach the student, which is never an input. Remove it from the columns."
            yield Mistake(("columns", name), problem)


def monitoring(config: Config) -> Mistakes:
    protected = [name for name, column in config.columns.items() if column.protected]
    for position, pair in enumerate(config.monitoring.pairs):
        place = ("monitoring", "pairs", position)
        for name in pair:
            yield from unknown(place, name, "a protected column", protected)
        if pair[0] == pair[1]:
            yield Mistake(place, "needs two different columns.")


def records(config: Config) -> Mistakes:
    layouts = config.records
    if layouts.encoding is not None and not is_encoding(layouts.encoding):
        yield Mistake(("records", "encoding"), f'"{layouts.encoding}" is not an encoding, such as "cp1250".')
    if layouts.students.number_rows and not isinstance(config.target, RecordedSettings):
        yield Mistake(("records", "students", "number_rows"), "enrolments need real ids to refer to.")
    grades = layouts.courses.grades
    yield from repeated(("records", "courses", "grades"), grades)
    rolls_up = any(column.rollup for column in config.columns.values())
    has_marks = layouts.courses.pass_mark is not None
    if layouts.courses.lower_is_better and not has_marks and not layouts.unanswered:
        yield Mistake(("records", "courses", "lower_is_better"), "needs pass_mark.")
    elif rolls_up and not (grades or has_marks or layouts.unanswered):
        yield Mistake(
            ("records", "courses", "grades"), "is needed to roll courses up. For marks, set pass_mark."
        )
    if layouts.outcomes.years_to_award and not layouts.seasons:
        yield Mistake(("records", "outcomes", "years_to_award"), "needs records.seasons.")
    if layouts.seasons and not any(season.required for season in layouts.seasons.values()):
        yield Mistake(("records", "seasons"), "at least one should be required.")
    for name, season in layouts.seasons.items():
        try:
            if date.fromisoformat(f"2001-{season.starts}") == date.fromisoformat(f"2001-{season.results}"):
                yield Mistake(("records", "seasons", name), "its results should come after its start.")
        except ValueError:
            yield Mistake(("records", "seasons", name), 'needs days that every year has, such as "08-25".')


def sources(config: Config) -> Mistakes:
    for kind, source in config.sources.items():
        place = ("sources", kind)
        if isinstance(config.target, RecordedSettings) and kind not in KINDS_OF_RECORDED_TARGET:
            yield Mistake(place, f"a recorded target has no {kind}.")
        if bool(source.path) == bool(source.query):
            yield Mistake(place, "needs exactly one of `path` and `query`.")
        if source.url_variable and not re.fullmatch(r"[A-Za-z_]\w*", source.url_variable):
            problem = (
                "should be the name of an environment variable that holds the URL, never the URL itself."
            )
            yield Mistake((*place, "url_variable"), problem)
        elif source.url_variable and source.path:
            yield Mistake((*place, "url_variable"), "is for a query, and this source is a file.")
