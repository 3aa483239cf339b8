"""Sets each demo up: its database, its records, and the outcomes that are kept from the job."""

from dataclasses import dataclass
from datetime import date, timedelta
from pathlib import Path

import numpy as np
import pandas as pd

from scorer.config import Config, load_config
from scorer.config.presets import preset_config
from scorer.config.target import TERM_END
from scorer.demo.college import simulate_college
from scorer.demo.database import prepare_database, with_demo_logins
from scorer.demo.oulad import read_oulad
from scorer.errors import ScorerError
from scorer.progress import step
from scorer.records.loading import load_file, load_table, read_table
from scorer.records.snapshot import read_records
from scorer.reports.splits import past_dates
from scorer.store.connection import connect
from scorer.targets import Examples, check_as_of, open_target

HIDDEN_SHARE = 0.2
# A larger simulated college has no dated records, which would take long to make and load.
MOST_DATED_STUDENTS = 5_000
# The simulated college is replayed for this many weeks, and OULAD on these days of a term.
PAST_WEEKS = 4
OULAD_DAYS = (7, 14, 21, 28, 35, 42, 49, 56)


@dataclass(frozen=True)
class Scene:
    url: str
    config: Config
    introduction: str
    # The days on which the job runs, in order. None is tonight.
    days: tuple[date | None, ...] = (None,)
    # By student id, how it really ended. A simulated college has none: it is no evidence of accuracy.
    outcomes: pd.Series | None = None
    caveat: str = ""


def simulated(students: int, seed: int) -> Scene:
    with step(f"Simulating a college of {students:,} students"):
        college = simulate_college(students, seed, dated=students <= MOST_DATED_STUDENTS)
    config = college.config
    url = prepare_database(config)
    with connect(url) as connection, step("Loading the simulated records"):
        for kind, table in (
            college.tables | {"advisers": with_demo_logins(connection, college.tables["advisers"])}
        ).items():
            load_table(connection, config, kind, table, f"the simulated {kind}")
    past, enrolments = (len(college.tables[kind]) for kind in ("students", "enrolments"))
    introduction = f"{students:,} current students, out of {past:,} with {enrolments:,} enrolments in all."
    weeks = range(PAST_WEEKS if "activity" in college.tables else 0, 0, -1)
    return Scene(
        url, config, introduction, (*(config.today() - timedelta(weeks=week) for week in weeks), None)
    )


def portalegre(files: dict[str, Path], seed: int) -> Scene:
    config = _demo_config("portalegre")
    assert config.recorded
    path, column = files["students"], config.recorded.column
    students = read_table(config, "students", path)
    if column not in students or students[column].isna().any():
        raise ScorerError(f"{path} needs a {column!r} for every student, as in UCI data set 697.")
    hidden = students.sample(frac=HIDDEN_SHARE, random_state=np.random.default_rng(seed))
    url = prepare_database(config)
    with connect(url) as connection, step("Loading the students"):
        load_file(connection, config, "students", path)
        everybody = open_target(read_records(connection, config), config).examples("entry")
        load_table(connection, config, "students", hidden.assign(**{column: ""}), str(path))
    return Scene(
        url,
        config,
        "Polytechnic Institute of Portalegre (Realinho, Machado, Baptista and Martins, 2022; CC BY 4.0).\n"
        f"The outcomes of {len(hidden):,} of its {len(students):,} students were hidden from the job.",
        outcomes=_outcomes(everybody),
        caveat="These figures are optimistic: the file has no dates and holds students who had already left.",
    )


def midfield(files: dict[str, Path], as_of: date | None) -> Scene:
    config = _demo_config("midfield")
    check_as_of(config, as_of)
    url = prepare_database(config)
    with connect(url) as connection:
        for kind, path in files.items():
            with step(f"Loading {path}"):
                load_file(connection, config, kind, path)
        records = read_records(connection, config)
    if as_of is None:
        if not (days := past_dates(records, config, TERM_END, 1)):
            raise ScorerError("No term in these files has known outcomes. Choose a date with --as-of.")
        [as_of] = days
    [current] = open_target(records, config, as_of).current.values()
    return Scene(
        url,
        config,
        f"MIDFIELD practice data (Layton, Long, Ohland, Orr and Lord; CC0), from {files['terms'].parent}.\n"
        f"The job saw only what was known on {as_of}.",
        (as_of,),
        _outcomes(open_target(records, config).relabelled(current)),
        "Dropout here means neither enrolled nor graduated a year on. Many such students come back later.",
    )


def oulad(files: dict[str, Path], as_of: date | None) -> Scene:
    config = load_config(Path(__file__).with_name("oulad.toml"))
    check_as_of(config, as_of)
    with step("Reading OULAD"):
        tables = read_oulad(files)
    url = prepare_database(config)
    with connect(url) as connection:
        for kind in list(tables):
            with step(f"Loading the {kind}"):
                load_table(connection, config, kind, tables.pop(kind), f"OULAD's {kind}")
        records = read_records(connection, config, config.today())
    starts = [day.date() for day in records.terms["starts_on"]]
    start = max((day for day in starts if as_of is None or day <= as_of), default=starts[0])
    days = [start + timedelta(day) for day in OULAD_DAYS]
    days = days if as_of is None else [*(day for day in days if day < as_of), as_of]
    then = open_target(records, config, days[-1])
    if not then.current:
        raise ScorerError(f"No term was in progress on {days[-1]}. Choose another date with --as-of.")
    [current] = then.current.values()
    return Scene(
        url,
        config,
        "The Open University Learning Analytics Dataset (Kuzilek, Hlosta and Zdrahal, 2017; CC BY 4.0).\n"
        f"Each run saw only what was known on its day. The last was on {days[-1]}, in term {then.term_code}.",
        tuple(days),
        _outcomes(open_target(records, config).relabelled(current)),
        "Not passed means that the student failed the module or withdrew from it.",
    )


def _demo_config(preset: str) -> Config:
    return preset_config(preset).model_copy(update={"demo": preset})


def _outcomes(examples: Examples) -> pd.Series:
    known = examples.labelled()
    return pd.Series(np.array(known.config.target.outcome_names)[known.labels], known.student_ids)
