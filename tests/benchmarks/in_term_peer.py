"""The usual in-term pipeline: pandas features, LightGBM, its SHAP values, and COPY.

As a command it scores one day: python -m tests.benchmarks.in_term_peer TERM DAY. It reads that term alone.
"""

import io
import os
import sys

import lightgbm
import numpy as np
import pandas as pd
import sqlalchemy as sa

SETTINGS = {
    "objective": "binary",
    "learning_rate": 0.03,
    "num_leaves": 16,
    "feature_fraction": 0.5,
    "verbose": -1,
}
TREES = 300
SEAT = ["student_id", "course"]
TABLES = {
    "seats": """
        SELECT student_id, course, result, added_on, dropped_on,
            students.attributes || enrolments.attributes AS facts
        FROM scorer.courses JOIN scorer.enrolments USING (student_id, term_code)
        JOIN scorer.students USING (student_id) WHERE term_code = :term
    """,
    "clicks": """
        SELECT student_id, course, kind, day, amount
        FROM scorer.activity, unnest(days, amounts) AS each (day, amount)
        WHERE term_code = :term AND day < :day
    """,
    "work": "SELECT * FROM scorer.coursework WHERE term_code = :term",
}
DATES = ["added_on", "dropped_on", "day", "due_on", "submitted_on", "graded_on"]
KINDS = ["forumng", "homepage", "oucontent", "quiz", "resource", "subpage", "url", "ouwiki", "oucollaborate"]
CATEGORIES = ["course", "highest_education", "imd_band", "region"]


def engine_of(url):
    return sa.create_engine(url.replace("postgresql://", "postgresql+psycopg://"), poolclass=sa.NullPool)


def read(engine, term, day):
    asked = {"term": term, "day": day.date()}
    return [pd.read_sql(sa.text(query), engine, params=asked, parse_dates=DATES) for query in TABLES.values()]


def features(seats, clicks, work, day):
    """For each seat that is held on the day: its features, and whether it was not passed."""
    seats = seats[~(seats["added_on"] >= day) & ~(seats["dropped_on"] < day)].set_index(SEAT, drop=False)
    clicks = clicks[clicks["day"] < day].assign(ago=lambda rows: (day - rows["day"]).dt.days)
    facts = pd.DataFrame(seats["facts"].tolist(), seats.index).assign(course=seats["course"])
    found = {name: facts[name].astype("category") for name in CATEGORIES}
    found |= {name: facts[name].astype(float) for name in ("num_of_prev_attempts", "studied_credits")}
    found["registered"] = (day - seats["added_on"]).dt.days
    for span in (7, 14, 28, 999):
        recent = clicks[clicks["ago"] <= span].groupby(SEAT)
        found |= {f"clicks_{span}": recent["amount"].sum(), f"days_{span}": recent["day"].nunique()}
    found["away"] = clicks.groupby(SEAT)["ago"].min()
    by_kind = clicks.groupby([*SEAT, "kind"])["amount"].sum().unstack().reindex(columns=KINDS)
    handed_in = work["submitted_on"] < day
    work = work.assign(
        handed_in=handed_in,
        missed=(work["due_on"] < day) & ~handed_in,
        late=handed_in & (work["submitted_on"] > work["due_on"]),
        mark=work["score"].where(work["graded_on"] < day),
    )
    done = work.groupby(SEAT).agg({"handed_in": "sum", "missed": "sum", "late": "sum", "mark": "mean"})
    frame = pd.DataFrame({name: values.reindex(seats.index) for name, values in found.items()})
    return frame.join(by_kind).join(done), seats["result"].isin(["failed", "withdrawn"])


def train(engine, starts, days):
    """One model for this many days into the term, from the terms that `starts` names."""
    dates = {term: start + pd.Timedelta(days=days) for term, start in starts.items()}
    frames, labels = zip(
        *(features(*read(engine, term, day), day) for term, day in dates.items()), strict=True
    )
    frame = pd.concat(frames).astype(dict.fromkeys(CATEGORIES, "category"))
    return lightgbm.train(SETTINGS, lightgbm.Dataset(frame, pd.concat(labels)), TREES)


def main(term, day):
    engine, day = engine_of(os.environ["SCORER_DATABASE_URL"]), pd.Timestamp(day)
    frame, _ = features(*read(engine, term, day), day)
    shap = lightgbm.Booster(model_file="peer.txt").predict(frame, pred_contrib=True)
    reasons = frame.columns.to_numpy()[np.argsort(-shap[:, :-1], axis=1)[:, :3]]
    scores = pd.DataFrame(reasons, frame.index).assign(risk=1 / (1 + np.exp(-shap.sum(axis=1))))
    scores.to_csv(buffer := io.StringIO(), header=False)
    with engine.begin() as connection, connection.connection.cursor() as cursor:
        cursor.execute("CREATE TABLE peer_scores (id text, course text, a text, b text, c text, risk float8)")
        with cursor.copy("COPY peer_scores FROM STDIN (FORMAT csv)") as copy:
            copy.write(buffer.getvalue())


if __name__ == "__main__":
    main(*sys.argv[1:])
