"""Gathers past lists with their contacts and outcomes, and stores what outreach has achieved."""

from dataclasses import asdict, dataclass, replace
from datetime import date
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
from psycopg.types.json import Jsonb

from scorer.config import Config
from scorer.disclosure import Census, risk_steps
from scorer.monitoring.impact import Impact, estimate_impact
from scorer.records.snapshot import id_hashes, read_records
from scorer.store.bulk import copy_out
from scorer.store.connection import Connection
from scorer.store.demo import check_same_origin
from scorer.store.disclosures import disclose
from scorer.store.queries import query
from scorer.targets import Target, open_target
from scorer.targets.examples import AT_RISK
from scorer.targets.training import digest, row_hashes

MOST_TERMS = 8
# The list is compared with twice as many students under its cut.
LISTS_DEEP = 3
ID, RISK, DAY = {"student": pa.string()}, {"risk": pa.float64()}, pa.timestamp("s")


class Span(NamedTuple):
    """The runs that scored one term."""

    term_code: str | None
    first_run: int
    last_run: int
    began_on: date
    replaced_on: date | None


@dataclass(frozen=True)
class PastList:
    """One term's list, while it was in view and its outcomes were still open."""

    span: Span
    ended_on: pd.Timestamp
    # student, contacted_on, reached.
    contacts: pd.DataFrame
    # By student id: `stayed`, and `left_on` where a withdrawal has a date.
    outcomes: pd.DataFrame


def write_impact(connection: Connection, run_id: int, target: Target) -> None:
    """Stores both forms for the pages, unless no outcome or contact of a past list has changed."""
    lists = past_lists(connection, target)
    frames = [frame for each in lists for frame in (each.contacts, each.outcomes.reset_index())]
    inputs = digest([int(row_hashes(frame).sum()) for frame in frames])
    if connection.execute(query("impact.stored_inputs")).fetchone() == (inputs,):
        return
    connection.execute(query("impact.clear"))
    for exact, impact in zip((True, False), measure_impact(connection, lists), strict=True):
        connection.execute(query("impact.add"), [run_id, exact, inputs, Jsonb(asdict(impact))])


def current_impact(connection: Connection, config: Config) -> tuple[Impact, Impact]:
    """As `measure_impact`, with the outcomes that are known today."""
    check_same_origin(connection, config.demo)
    target = open_target(read_records(connection, config), config)
    return measure_impact(connection, past_lists(connection, target))


def measure_impact(connection: Connection, lists: list[PastList]) -> tuple[Impact, Impact]:
    """The exact figures, and those that may be disclosed."""
    if not lists:
        nobody = pd.DataFrame({"tried": []}, dtype=bool)
        return estimate_impact(nobody, nobody), estimate_impact(nobody, nobody)
    parts = zip(*(_students(connection, each) for each in lists), strict=True)
    listed, highest = (pd.concat(frames, ignore_index=True) for frames in parts)
    codes = [each.span.term_code for each in lists if each.span.term_code]
    terms = " to ".join(dict.fromkeys(codes[:1] + codes[-1:]))

    def estimate(rounded: bool) -> Impact:
        return replace(estimate_impact(listed, highest, rounded), terms=terms)

    both = pd.concat([listed, highest])
    groups = [both[name].to_numpy() for name in ("term", "tried", "stayed")]
    census = Census.of(id_hashes(both["student"]), groups, [risk_steps(both["risk"].to_numpy())])
    return estimate(False), disclose(connection, "impact", census, Impact, lambda: estimate(True))


def past_lists(connection: Connection, target: Target) -> list[PastList]:
    """The latest terms that have both contacts and outcomes, oldest first."""
    lists: list[PastList] = []
    spans = connection.execute(query("impact.terms"), [target.config.target.question]).fetchall()
    for span in map(Span._make, reversed(spans)):
        term = pd.Index(target.records.terms["term_code"]).get_indexer([span.term_code])[0]
        if span.term_code is not None and (term < 0 or not target.matured[term]):
            continue
        ended_on = min(pd.Timestamp(span.replaced_on or target.as_of), _outcome_shows_on(target, term))
        types = ID | {"contacted_on": DAY, "reached": pa.bool_()}
        contacts = copy_out(connection, query("impact.contacts"), types, [span.began_on, ended_on.date()])
        if len(contacts) and len(outcomes := _outcomes(target, term)):
            lists.insert(0, PastList(span, ended_on, contacts.to_pandas(), outcomes))
        if len(lists) == MOST_TERMS:
            break
    return lists


def _outcome_shows_on(target: Target, term: int) -> pd.Timestamp:
    """Staff who get in touch after this day can already see who stayed."""
    if term < 0:
        return pd.Timestamp(target.as_of)
    settles = target.label_terms[term]
    return target.records.terms.at[settles, "results_on" if settles == term else "starts_on"]


def _outcomes(target: Target, term: int) -> pd.DataFrame:
    examples = target.examples(target.checkpoint_names[0]).labelled()
    if examples.terms is not None:
        examples = examples.take(examples.terms == term)
    outcomes = target.records.outcomes
    left = outcomes[(outcomes["term"] == term) & outcomes["dated"]].groupby("student")["known_on"].min()
    columns = {"stayed": examples.labels != AT_RISK, "left_on": left.reindex(examples.students).to_numpy()}
    return pd.DataFrame(columns, pd.Index(examples.student_ids, name="student"))


def _students(connection: Connection, past: PastList) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The term's rows of the two frames that `estimate_impact` takes."""
    runs, term = past.span._asdict(), past.span.term_code or ""
    types = ID | RISK | {"listed_on": DAY, "until": DAY, "at_first": pa.bool_()}
    listed = copy_out(connection, query("impact.listed"), types, runs).to_pandas()
    at_first = listed.loc[listed["at_first"], "student"]
    most = {"most": LISTS_DEEP * len(at_first)}
    highest = copy_out(connection, query("impact.highest"), ID | RISK, runs | most).to_pandas()
    highest = highest.join(past.outcomes["stayed"], on="student", how="inner")
    highest["listed"] = highest["student"].isin(at_first)
    highest["tried"] = highest["student"].isin(past.contacts["student"])

    listed = listed.join(past.outcomes, on="student", how="inner").set_index("student")
    listed["until"] = listed[["until", "left_on"]].assign(term=past.ended_on).min(axis=1)
    attempts = past.contacts.join(listed[["listed_on", "until"]], on="student", how="inner")
    attempts = attempts[attempts["contacted_on"].between(attempts["listed_on"], attempts["until"])]
    firsts = attempts.groupby("student").agg({"contacted_on": "min", "reached": "all"}).reindex(listed.index)
    listed["tried"], listed["reached"] = firsts["contacted_on"].notna(), firsts["reached"].eq(True)
    listed["days"] = np.maximum(
        -1, (firsts["contacted_on"].fillna(listed["until"]) - listed["listed_on"]).dt.days
    )
    return listed.reset_index().assign(term=term), highest.assign(term=term)
