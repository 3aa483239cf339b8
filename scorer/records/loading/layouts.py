"""The columns that each kind of file must have, and may have."""

from dataclasses import replace
from typing import get_args

from scorer.config import Config
from scorer.config.checks import KINDS_OF_RECORDED_TARGET
from scorer.config.questions import open_questions
from scorer.config.records import RecordKind
from scorer.config.spelling import suggestion
from scorer.errors import ScorerError
from scorer.records.loading.headers import Wanted

# Each kind refers only to those before it.
KINDS: tuple[RecordKind, ...] = get_args(RecordKind)


def kind_named(config: Config, name: str) -> str:
    """The kind of record that a user means. Raises a ScorerError if the config has no such kind."""
    kind = name.casefold().replace("enrollments", "enrolments")
    if kind not in KINDS:
        raise ScorerError(f'"{kind}" is no kind of record. {suggestion(kind, KINDS)}')
    if config.recorded and kind not in KINDS_OF_RECORDED_TARGET:
        raise ScorerError(
            f"The config has a recorded target, which is one row per student and has no {kind}. "
            "For term-by-term files, draft a config with `scorer init --enrolments`."
        )
    if questions := open_questions(config.records, kind):
        raise ScorerError("\n  ".join([f'No {kind} can be loaded while the config has "?" for:', *questions]))
    return kind


def replaces_by_default(kind: str) -> bool:
    """Whether a source removes what it no longer has. An LMS serves only its recent logs."""
    return kind not in ("terms", "students", "activity")


def seldom_given(config: Config, kind: str) -> set[str]:
    """The optional columns whose absence is not worth a word in the report."""
    layouts = config.records
    log, work = layouts.activity, layouts.coursework
    return {
        "terms": {layouts.terms.required},
        "students": {*layouts.students.identifiers, *layouts.students.main_row},
        "enrolments": {layouts.enrolments.registered_on, *layouts.enrolments.main_row},
        "courses": {layouts.courses.added_on, layouts.courses.dropped_on},
        "activity": {*log.term_code, *log.course, log.amount},
        "coursework": {work.out_of, work.weight, work.excused},
    }.get(kind, set())


def own_columns(config: Config, record: str) -> tuple[tuple[str, ...], ...]:
    """By checkpoint. Those of a checkpoint that nobody has reached may be absent, as may optional ones."""
    columns = {name: column for name, column in config.columns_of(record).items() if not column.rollup}
    by_checkpoint = (
        tuple(name for name in columns if config.known_at(name) == checkpoint and not columns[name].optional)
        for checkpoint in config.target.checkpoint_names
    )
    return (*by_checkpoint, *((name,) for name in columns if columns[name].optional))


def wanted_columns(config: Config, kind: str) -> Wanted:
    """The columns to read for a kind of record. Refuses a kind that the config does not allow."""
    kind = kind_named(config, kind)
    coded = tuple(name for name, column in config.columns.items() if column.kind == "number" or column.labels)
    # A flag such as "registered" or "dropped" is no misspelt date, unless the config has named the date.
    rare = tuple(name for name in ("registered_on", "added_on", "dropped_on") if name not in config.columns)
    wanted = replace(columns_of_kind(config, kind), coded=coded, rare=rare, large=kind == "activity")
    others = config.records.id_headers
    if kind == "terms" or not others:
        return wanted
    student_id = getattr(config.records, kind).student_id
    return replace(
        wanted, aliases={**wanted.aliases, student_id: (*wanted.aliases.get(student_id, ()), *others)}
    )


def columns_of_kind(config: Config, kind: str) -> Wanted:
    layouts = config.records
    outcomes = layouts.outcomes
    match kind:
        case "terms":
            terms = layouts.terms
            dated = (*terms.term_code, terms.starts_on, terms.results_on)
            return (
                Wanted(dated, ((terms.required,),))
                if terms.required_codes
                else Wanted((*dated, terms.required))
            )
        case "students":
            return student_columns(config)
        case "enrolments":
            first, *later = own_columns(config, kind)
            enrolments = layouts.enrolments
            return Wanted(
                (enrolments.student_id, *enrolments.term_code, *first),
                (*later, *((name,) for name in (enrolments.registered_on, *enrolments.main_row))),
            )
        case "courses":
            courses = layouts.courses
            keys = (courses.student_id, *courses.term_code, *courses.course)
            optional = (courses.grade, courses.added_on, courses.dropped_on, courses.elsewhere)
            return Wanted((*keys, courses.credits), tuple((name,) for name in optional if name))
        case "outcomes" if outcomes.years_to_award:
            return Wanted((outcomes.student_id, *outcomes.term_code, *outcomes.years_to_award))
        case "outcomes":
            return outcome_columns(config)
        case "activity":
            log = layouts.activity
            return Wanted(
                (log.student_id, log.occurred_on, *log.kind), (log.term_code, log.course, (log.amount,))
            )
        case "coursework":
            work = layouts.coursework
            keys = (work.student_id, *work.term_code, *work.course, *work.assignment)
            values = (work.due_on, work.submitted_on, work.graded_on, work.score)
            return Wanted((*keys, *values), ((work.out_of,), (work.weight,), (work.excused,)))
        case _:
            advisers = layouts.advisers
            aliases = {advisers.student_id: (layouts.students.student_id,)}
            return Wanted((advisers.student_id, advisers.adviser), aliases=aliases, telltale=advisers.adviser)


def outcome_columns(config: Config) -> Wanted:
    """Withdrawals seldom come from the same system as awards, so they may be headed as other files are."""
    layout, enrolments = config.records.outcomes, config.records.enrolments
    keys = (layout.student_id, *layout.term_code)
    aliases: dict[str, tuple[str, ...]] = {layout.student_id: ("student_id", enrolments.student_id)}
    if len(layout.term_code) == len(enrolments.term_code) == 1:
        aliases[layout.term_code[0]] = ("term_code", *enrolments.term_code)
    if layout.default_kind:
        return Wanted(keys, ((layout.kind,), (layout.known_on,)), aliases=aliases, telltale=layout.kind)
    return Wanted((*keys, layout.kind), ((layout.known_on,),), aliases=aliases, telltale=layout.kind)


def student_columns(config: Config) -> Wanted:
    layout = config.records.students
    required, *optional = own_columns(config, "students")
    if layout.number_rows:
        optional.append((layout.student_id,))
    else:
        required = (layout.student_id, *required)
    if layout.name:
        optional.append((layout.name,))
    optional += [(name,) for name in (*layout.identifiers, *layout.main_row)]
    if config.recorded:
        optional.append((config.recorded.column,))
    elif config.records.outcomes.years_to_award:
        required += wanted_columns(config, "outcomes").required
    return Wanted(required, tuple(optional))
