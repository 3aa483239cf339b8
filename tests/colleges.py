"""Sound colleges of many shapes as plain frames, and a night of the guards on them with no database."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd
import pyarrow as pa

from scorer.config import Config, parse_config
from scorer.config.presets import preset_config
from scorer.findings import Stopped
from scorer.monitoring.broken import find_broken_columns
from scorer.monitoring.guards import Acceptance
from scorer.monitoring.settled import Overnight
from scorer.records.snapshot import Records
from scorer.scoring.champions import Champion
from scorer.targets import open_target
from scorer.targets.training import training_examples
from tests.shared_data import DATA_DIR
from training.data import conform
from training.encoding import Encoder

LAST_YEAR = 2020
# By the number of required terms in a year: each one's first day, counted from 1 September, and its length.
YEARS = {1: [(0, 280)], 2: [(0, 110), (130, 120)], 3: [(15, 80), (120, 80), (205, 75)]}
SUMMERS = [(285, 30), (320, 30)]
PROGRAMMES = np.array(["Business", "Nursing", "Arts", "Computing", "Law", "Design", "Data"])


def _column(kind, known=None, record="enrolments", **more):
    return {"kind": kind, "record": record, "branch": record, "known": known, **more}


COLUMNS = {
    "programme": _column("category", "term_start"),
    "load": _column("number", "term_start"),
    "fees": _column("category", "term_start"),
    "work": _column("number", "term_start"),
    "gpa": _column("number"),
    "earned": _column("number"),
    "total": _column("number"),
    "level": _column("category"),
    "attendance": _column("number"),
    "entry_score": _column("number", record="students"),
    "route": _column("category", record="students"),
    "sex": _column("category", record="students", protected=True),
}


@dataclass(frozen=True)
class College:
    config: Config
    terms: pd.DataFrame
    students: pd.DataFrame
    enrolments: pd.DataFrame
    outcomes: pd.DataFrame

    @cached_property
    def records(self):
        def table(frame, *names):
            return pa.table({name: pa.array(frame[name], pa.string()) for name in names})

        def values(frame, record):
            return {
                name: pa.chunked_array([pa.array(frame[name], pa.float32(), from_pandas=True)])
                if column.kind == "number"
                else pa.chunked_array([pa.array(frame[name].astype("str"), pa.string())]).dictionary_encode()
                for name, column in self.config.columns_of(record).items()
            }

        students, outcomes = (
            table(self.students, "student_id"),
            table(self.outcomes, "student_id", "term_code", "kind"),
        )
        return Records.assemble(
            pa.Table.from_pandas(self.terms),
            students.append_column("outcome", pa.nulls(len(students), pa.string()).dictionary_encode()),
            values(self.students, "students"),
            table(self.enrolments, "student_id", "term_code"),
            values(self.enrolments, "enrolments"),
            outcomes.append_column("known_on", pa.nulls(len(outcomes), pa.date32())),
        )

    def days(self):
        """Two weeks into each required term that has students, and the day of its results."""
        terms = self.terms[
            self.terms["required"] & self.terms["term_code"].isin(self.enrolments["term_code"])
        ]
        return [
            day.date()
            for term in terms.itertuples()
            for day in (term.starts_on + pd.Timedelta(days=14), term.results_on)
        ]

    def on(self, day):
        """As the college would have exported its records on that day."""
        begun, ended = (
            self.terms["term_code"][self.terms[name] <= pd.Timestamp(day)]
            for name in ("starts_on", "results_on")
        )
        enrolments = self.enrolments[self.enrolments["term_code"].isin(begun)].reset_index(drop=True)
        for name in self.config.columns_of("enrolments"):
            if not self.config.is_known(name, "term_start"):
                enrolments[name] = enrolments[name].where(enrolments["term_code"].isin(ended))
        outcomes = self.outcomes[self.outcomes["term_code"].isin(ended)]
        return replace(self, enrolments=enrolments, outcomes=outcomes).of(enrolments["student_id"].unique())

    def of(self, student_ids):
        """With these students alone."""
        frames = {name: getattr(self, name) for name in ("students", "enrolments", "outcomes")}
        kept = pd.Index(student_ids)
        return replace(
            self,
            **{
                name: frame[kept.get_indexer(frame["student_id"]) >= 0].reset_index(drop=True)
                for name, frame in frames.items()
            },
        )


def simulate(
    students=600,
    seed=0,
    *,
    terms=2,
    summers=1,
    years=8,
    length=3,
    growth=0.0,
    opened=False,
    booked=0,
    new_programme=False,
    pandemic=None,
):
    """About so many current students, in programmes of `length` years.

    The records begin `years` ago, where the college `opened` or else in the middle of its life. Awards are
    `booked` so many terms late. `pandemic` is a number of years ago.
    """
    rng, first_year = np.random.default_rng(seed), LAST_YEAR - years - (0 if opened else length + 2)
    calendar = [
        (
            f"{year}-{place + 1}",
            pd.Timestamp(year, 9, 1) + pd.Timedelta(days=start),
            days,
            place < terms,
            year,
            place,
        )
        for year in range(first_year, LAST_YEAR + 4)
        for place, (start, days) in enumerate(YEARS[terms] + SUMMERS[:summers])
    ]
    intake = students / min(length, years + 1 if opened else length) * (1.0 if terms == 1 else 0.85) * 1.15
    due = np.concatenate(
        [
            np.full(
                round(
                    intake
                    * (1 + growth) ** (year - LAST_YEAR)
                    * rng.lognormal(0, 0.07)
                    * (0.15 if place else 1)
                ),
                at,
            )
            for at, (*_, required, year, place) in enumerate(calendar)
            if required and year <= LAST_YEAR
        ]
    )
    count, required_at = len(due), np.flatnonzero([term[3] for term in calendar])
    ability, drive, hardship = rng.normal(size=(3, count))
    programme, total = rng.choice(6, count, p=[0.28, 0.22, 0.18, 0.14, 0.1, 0.08]), np.zeros(count)
    if new_programme:
        programme[
            (due >= np.searchsorted([term[4] for term in calendar], LAST_YEAR - 1))
            & (rng.random(count) < 0.25)
        ] = 6
    route, ids = (
        rng.choice(3, count, p=[0.65, 0.25, 0.1]),
        np.char.add("S", np.arange(10**6, 10**6 + count).astype(str)),
    )
    full, rows, outcomes = 30 // terms, [], []
    for at, (code, _, _, required, year, _) in enumerate(calendar):
        if year > LAST_YEAR:
            break
        following = required_at[np.searchsorted(required_at, at, side="right") :]
        who = np.flatnonzero(
            due == at if required else (due == following[0]) & (total > 0) & (rng.random(count) < 0.1)
        )
        shock, noise = (
            float(year == LAST_YEAR - (-9 if pandemic is None else pandemic)),
            rng.normal(size=(6, len(who))),
        )
        effort = drive[who] + 0.6 * noise[0]
        gpa = np.clip(
            2.75 + 0.45 * ability[who] + 0.25 * effort + 0.35 * noise[1] + rng.normal(0.3 * shock, 0.04), 0, 4
        )
        gpa = np.where(rng.random(len(who)) < 0.015, 0, gpa).round(2)
        load = (
            np.where(hardship[who] + noise[2] > 1.5, full * 2 // 3, full)
            if required
            else np.full(len(who), 3)
        )
        earned = rng.binomial(load, 1 / (1 + np.exp(2 - 1.9 * gpa)))
        total[who] += earned
        owing, attendance = (
            hardship[who] + noise[3] > 1.7 - 0.3 * shock,
            np.clip(82 + 8 * effort + 6 * noise[4] - 5 * shock, 0, 100),
        )
        rows.append(
            pd.DataFrame(
                {
                    "student_id": ids[who],
                    "term_code": code,
                    "programme": PROGRAMMES[programme[who]],
                    "load": load,
                    "fees": np.where(owing, "owing", "paid"),
                    "work": np.clip(4 * np.round(2 + 1.5 * hardship[who] + noise[5] / 2), 0, 40),
                    "gpa": gpa,
                    "earned": earned,
                    "total": total[who],
                    "level": np.char.add("year ", (1 + total[who] // 30).astype(int).astype(str)),
                    "attendance": attendance.round(),
                }
            )
        )
        if required:
            log_odds = (
                -2.35
                - np.log(terms)
                - 1.0 * (gpa - 2.75)
                - 0.03 * (attendance - 82)
                + 0.9 * owing
                + 0.4 * route[who]
            )
            log_odds += (
                0.5 * (total[who] <= 30) + 0.3 * (programme[who] % 3 - 1) + rng.normal(0.5 * shock, 0.1)
            )
            done, leaves = total[who] >= 30 * length * 0.85, rng.logistic(size=len(who)) < log_odds
            due[who] = np.where(
                done | leaves, np.where(~done & (rng.random(len(who)) < 0.2), following[1], -1), following[0]
            )
            outcomes.append(
                pd.DataFrame(
                    {"student_id": ids[who[done]], "term_code": calendar[at + booked][0], "kind": "award"}
                )
            )
    config = parse_config(
        {
            "target": {"kind": "persistence", "horizon": terms},
            "list": {"programme": "programme"},
            "columns": COLUMNS,
        }
    )
    frame = pd.DataFrame(
        [term[:4] for term in calendar if term[4] >= LAST_YEAR - years],
        columns=["term_code", "starts_on", "days", "required"],
    )
    frame["results_on"] = frame["starts_on"] + pd.to_timedelta(frame.pop("days"), unit="D")
    people = {
        "student_id": ids,
        "entry_score": (60 + 8 * ability + rng.normal(0, 6, count)).round(),
        "route": np.array(["school", "transfer", "mature"])[route],
        "sex": rng.choice(["F", "M"], count),
    }
    enrolments, awards = (
        each[each["term_code"].isin(frame["term_code"])] for each in map(pd.concat, (rows, outcomes))
    )
    return College(config, frame, pd.DataFrame(people), enrolments, awards).of(
        enrolments["student_id"].unique()
    )


def midfield(name, one_in=1):
    """MIDFIELD B or J, or a sample of its students."""
    keys, folder = (
        {"mcid": "student_id", "term": "term_code", "term_degree": "term_code"},
        DATA_DIR / "midfield" / name,
    )
    text = dict.fromkeys([*keys, "term_code", "cip6"], "str")
    students, enrolments, awards = (
        pd.read_csv(folder / f"{file}.csv.gz", dtype=text).rename(columns=keys)
        for file in ("student", "term", "degree")
    )
    terms = pd.read_csv(folder / "calendar.csv", dtype=text, parse_dates=["starts_on", "results_on"])
    awards = awards[["student_id", "term_code"]].drop_duplicates().assign(kind="award")
    return College(preset_config("midfield"), terms, students, enrolments, awards).of(
        students["student_id"][::one_in]
    )


class QuickModel:
    """A logistic regression on the product's own features, which stands in for a champion at little cost."""

    def __init__(self, dataset):
        from sklearn.linear_model import LogisticRegression

        self.features = dataset.features
        frame = conform(dataset.frame, self.features)
        self.encoder = Encoder.fit(replace(dataset, frame=frame), bins=3)
        self.fitted = LogisticRegression(C=0.03, tol=1e-3, max_iter=300).fit(
            self.encoder.encode(frame).T, dataset.labels == 0
        )

    def predict(self, frame):
        return self.fitted.predict_proba(self.encoder.encode(conform(frame, self.features)).T)[:, ::-1]


def quick_champion(training):
    dataset = training.dataset()
    return Champion(1, QuickModel(dataset), dataset, 0, training.kept_out, training.findings)


@dataclass
class Night:
    """What the guards made of one night. A stopped night has only its findings."""

    findings: list
    target: object = None
    champion: Champion | None = None
    overnight: Overnight | None = None

    @property
    def stopped(self):
        return self.champion is None

    @property
    def text(self):
        return " ".join(finding.text for finding in self.findings)

    @cached_property
    def memory(self):
        return self.overnight.remember(dict.fromkeys(self.target.current, self.champion.kept_out))


def guarded_night(records, config, day=None, memory=None, train=quick_champion, acceptance=None):
    """The checks of `Guards`, in its order. `train` makes a champion of training examples."""
    acceptance, target = acceptance or Acceptance({}), open_target(records, config, day)
    overnight = Overnight(records, target, memory, {})
    try:
        findings = acceptance.review(overnight.changes()) + acceptance.review(target.findings)
        [(checkpoint, examples)] = target.current.items()
        champion = train(training_examples(target, checkpoint))
        broken = find_broken_columns(target, champion, examples, acceptance.column_keys, overnight.updated)
        findings += acceptance.review(
            [*overnight.newly_kept_out(champion.findings), *broken, *champion.findings]
        )
    except Stopped as stop:
        return Night(list(stop.findings), target)
    return Night(findings, target, champion, overnight)
