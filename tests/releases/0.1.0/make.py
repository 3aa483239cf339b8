"""Makes the stored databases beside this file, by using release 0.1.0 as a college would.

It runs on that release's code alone, so its imports never follow the project's:

    mkdir release && git archive 33fc716 | tar -x -C release
    PYTHONPATH=release python tests/releases/0.1.0/make.py

Each folder holds the config, a dump, `erased.csv` with the erased student's row, and what each stored model
predicted for a few rows. Every student is invented. The files are the record of a release: do not remake
them to get a test to pass.
"""

import json
import lzma
import os
import re
import subprocess
import sys
import tempfile
from contextlib import chdir, contextmanager
from datetime import date, timedelta
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pandas as pd
import psycopg
from psycopg import sql
from scorer.database.binaries import server_programs

from scorer.cli import main
from scorer.config import Config
from scorer.demo.college import simulate_college
from training.model import Model

HERE = Path(__file__).resolve().parent
# Every role's name holds this, so that a test can give them names of its own.
PREFIX = "release010"
REGISTRAR, ANALYST = f"office@{PREFIX}.example", f"analyst@{PREFIX}.example"
ADVISERS = f"Ana.Reis@{PREFIX}.example", f"tom@{PREFIX}.example"
OTHER_FAMILIES = ["mbdnn", "mbcnn", "attention-lstm", "cnn", "fusion", "multiview"]
LAST_DAY = date(2024, 11, 15)
SAMPLE_ROWS = 12


def scorer(*arguments, fails=False):
    with patch.object(sys, "argv", ["scorer", *map(str, arguments)]):
        try:
            main()
        except SystemExit as stop:
            assert bool(stop.code) == fails, stop.code


def connect(login=None):
    options = {"user": login, "password": PREFIX} if login else {}
    return psycopg.connect(os.environ["SCORER_DATABASE_URL"], autocommit=True, **options)


def column(query):
    with connect() as connection:
        return [value for (value,) in connection.execute(query)]


def load(kind, frame):
    frame.to_csv("records.csv", index=False)
    scorer("load", kind, "records.csv")


@contextmanager
def on(day):
    """Makes it this day for the release, and then moves back the times that the server gave.

    A date in the past keeps the files usable whatever the clock says. Overrides keep their real dates,
    since only the server's clock decides whether one stands.
    """
    (began,) = column("SELECT now()")
    with patch.object(Config, "today", lambda _: day):
        yield
    times = """
        SELECT table_name, column_name FROM information_schema.columns
        JOIN information_schema.tables USING (table_schema, table_name)
        WHERE table_schema = 'scorer' AND table_type = 'BASE TABLE' AND table_name <> 'overrides'
            AND data_type = 'timestamp with time zone'
    """
    with connect() as connection:
        for table, name in connection.execute(times).fetchall():
            move = sql.SQL("UPDATE scorer.{0} SET {1} = {1} - %s WHERE {1} >= %s")
            connection.execute(move.format(*map(sql.Identifier, (table, name))), [began.date() - day, began])


def run_with_challengers(*options):
    config = Path("scorer.toml").read_text().replace("[model]\ntopics = 3\n", "")
    topics = "topics = 3\n" if "Survey" in config else ""
    Path("all.toml").write_text(f"{config}\n[model]\n{topics}challengers = {json.dumps(OTHER_FAMILIES)}\n")
    scorer("run", "--config", "all.toml", *options)


def pin_branchnet(checkpoint):
    """The stored config has no challengers, so only the default family stays eligible under it."""
    (version,) = column(
        sql.SQL(
            "SELECT max(model_version) FROM scorer.model_versions "
            "WHERE family = 'branchnet' AND checkpoint = {}"
        ).format(checkpoint)
    )
    scorer("models", "pin", version)


def set_up_staff(student_ids):
    """Three current students are left with no adviser."""
    advised = student_ids[3:]
    load("advisers", pd.DataFrame({"student_id": advised, "adviser": np.resize(ADVISERS, len(advised))}))
    scorer("grants", "--prefix", PREFIX, "--registrar", REGISTRAR, "--bi", ANALYST, "--all-advisers")
    with connect() as connection:
        for login in (REGISTRAR, *ADVISERS):
            connection.execute(sql.SQL("ALTER ROLE {} PASSWORD {}").format(sql.Identifier(login), PREFIX))
        connection.execute(
            f"""
            CREATE SCHEMA reporting;
            CREATE VIEW reporting.waiting AS
            SELECT student_id, adviser, rank, risk FROM student_risk.at_risk_list WHERE last_contact IS NULL;
            GRANT USAGE ON SCHEMA reporting TO {PREFIX}_registrar;
            GRANT SELECT ON reporting.waiting TO {PREFIX}_registrar
            """
        )


def erase(students, id_column, folder):
    """A listed student goes, of whom a note on another student speaks."""
    gone, other = column("SELECT student_id FROM student_risk.at_risk_list ORDER BY rank LIMIT 2")
    with connect(REGISTRAR) as connection:
        connection.execute(
            "INSERT INTO student_risk.outreach (student_id, contacted_on, channel, note) "
            "VALUES (%s, '2024-06-01', 'email', 'No answer'), (%s, '2024-06-01', 'meeting', %s)",
            [gone, other, f"Shares a flat with {gone}"],
        )
    scorer("erase", gone, "--yes")
    students[students[id_column] == gone].to_csv(folder / "erased.csv", index=False)


def advise(day):
    """Each adviser logs a contact, snoozes a student, adds one, and snoozes another only to end it."""
    for login in ADVISERS:
        with connect(login) as connection:
            listed = "SELECT student_id FROM student_risk.at_risk_list WHERE rank IS NOT NULL LIMIT 3"
            called, snoozed, ended = (each for (each,) in connection.execute(listed))
            lowest = "SELECT student_id FROM student_risk.current_scores ORDER BY risk LIMIT 1"
            (added,) = connection.execute(lowest).fetchone()
            connection.execute(
                "INSERT INTO student_risk.outreach (student_id, contacted_on, channel, note) "
                "VALUES (%s, %s, 'phone', %s)",
                [called, day, 'Said "até sexta";\nwill bring 100% of the forms'],
            )
            connection.cursor().executemany(
                "INSERT INTO student_risk.overrides (student_id, kind, reason, expires_on) "
                "VALUES (%s, %s, %s, current_date + %s::integer)",
                [
                    (snoozed, "snooze", "On placement", 30),
                    (added, "add", "The tutor is worried", 30),
                    (ended, "snooze", "Away", 30),
                    (ended, "end", "Back early", None),
                ],
            )


def invent_cohort(count=900, current=200):
    rng = np.random.default_rng(0)
    ability, overdue = rng.normal(size=count), rng.random(count) < 0.25
    taken = rng.integers(5, 8, count)
    passed = rng.binomial(taken, 1 / (1 + np.exp(-1 - ability)))
    trouble = -ability + 1.2 * overdue - 2 * passed / taken + rng.logistic(size=count) * 0.7
    words = [["tired", "money", "work", "travel", "alone"], ["friends", "tutor", "library", "sport", "keen"]]
    students = pd.DataFrame(
        {
            "Student no": [f"{number:07}" for number in range(1, count + 1)],
            "Name": [f"Conceição O'Neill {number:04}" for number in range(1, count + 1)],
            "Programme": rng.integers(1, 4, count),
            "Entry score": np.where(rng.random(count) < 0.05, -1, (130 + 12 * ability).round(1)),
            "Units taken": taken,
            "Units passed": pd.array(passed, "Int64"),
            "Fees overdue": np.where(overdue, "yes", "no"),
            "Commute": pd.array(rng.integers(5, 90, count), "Int64"),
            "Survey": [" ".join(rng.choice(words[int(each)], 4)) for each in rng.random(count) < 0.5],
            "Sex": rng.choice(["F", "M"], count),
            "Status": np.where(trouble > -0.2, "Left", rng.choice(["Transferred", *["Finished"] * 4], count)),
        }
    )
    students.loc[: current - 1, "Status"] = None
    return students, students.index < current


def make_recorded(folder):
    students, current = invent_cohort()
    with on(LAST_DAY - timedelta(21)):
        load("students", students.assign(**{"Units passed": students["Units passed"].mask(current)}))
        set_up_staff(students["Student no"][current].tolist())
        scorer("run")
        erase(students, "Student no", folder)
    with on(LAST_DAY - timedelta(14)):
        run_with_challengers()
        pin_branchnet("entry")
    with on(LAST_DAY - timedelta(7)):
        students.loc[:79, "Units passed"] = None
        load("students", students)
        scorer("run")
        advise(LAST_DAY - timedelta(7))
    with on(LAST_DAY):
        students.loc[current, "Commute"] = None
        load("students", students)
        scorer("run", fails=True)
        scorer("run", "--accept-change")
        scorer("analyze")
        (leaver,) = column("SELECT student_id FROM student_risk.at_risk_list ORDER BY rank LIMIT 1")
        load("students", students[students["Student no"] == leaver].assign(Status="Left"))


def course_rows(enrolments):
    """One course for each unit. Those of the term in progress have no grade."""
    rows = enrolments.loc[enrolments.index.repeat(enrolments["units_attempted"].astype(int))]
    position = rows.groupby(level=0).cumcount()
    passing = np.where(rows["grade_average"] > enrolments["grade_average"].median(), "A", "C")
    grades = np.where(position < rows["units_passed"], passing, "F")
    return rows[["student_id", "term_code"]].assign(
        course="C10" + position.astype(str),
        credits=1,
        grade=np.where(rows["units_passed"].isna(), "", grades),
    )


def make_persistence(folder):
    college = simulate_college(250, seed=1, today=LAST_DAY, years=4)
    tables = {kind: table.to_pandas() for kind, table in college.tables.items()}
    enrolments, advisers = tables["enrolments"], tables.pop("advisers")
    present = enrolments["term_code"] == enrolments["term_code"].iloc[-1]
    with on(LAST_DAY - timedelta(14)):
        for kind, frame in tables.items():
            load(kind, frame)
        load("courses", course_rows(enrolments))
        set_up_staff(advisers["student_id"].tolist())
        scorer("run", "--as-of", "2024-06-20")
    with on(LAST_DAY - timedelta(13)):
        scorer("run")
        erase(tables["students"], "student_id", folder)
    with on(LAST_DAY - timedelta(7)):
        run_with_challengers()
        pin_branchnet("term_start")
        advise(LAST_DAY - timedelta(7))
    with on(LAST_DAY):
        load("enrolments", enrolments[present].assign(work_hours=None))
        scorer("run", fails=True)
        scorer("run", "--accept-change")
        scorer("analyze", "--checkpoint", "term_start")
        (leaver,) = column("SELECT student_id FROM student_risk.at_risk_list ORDER BY rank LIMIT 1")
        withdrawal = {
            "term_code": enrolments["term_code"].iloc[-1],
            "kind": "withdrawn",
            "known_on": LAST_DAY,
        }
        load("outcomes", pd.DataFrame({"student_id": [leaver], **withdrawal}))


def predictions(frames):
    """What each stored model makes of a few of the rows that it was judged on."""
    found = {}
    with connect() as connection:
        stored = "SELECT model_version, artifact FROM scorer.model_versions WHERE artifact IS NOT NULL"
        for version, artifact in connection.execute(stored + " ORDER BY 1"):
            model = Model.from_bytes(artifact)
            frame = frames[model.features].sample(SAMPLE_ROWS, random_state=0).astype(object)
            frame = frame.where(frame.notna(), None)
            found[version] = {
                "rows": frame.to_dict("records"),
                "probabilities": model.predict(frame).tolist(),
                "contributions": model.explain(frame, []).contributions.tolist(),
            }
    return found


def dump():
    """Plain SQL that any client can send: no COPY, and none of psql's own commands."""
    options = ["--no-owner", "--rows-per-insert=1000", os.environ["SCORER_DATABASE_URL"]]
    text = subprocess.run([server_programs() / "pg_dump", *options], capture_output=True, check=True).stdout
    return re.sub(rb"(?m)^\\(un)?restrict .*\n", b"", text)


def make(name, history):
    folder, frames, out_of_fold = HERE / name, {}, Model.out_of_fold

    def keep_frame(model, frame, students):
        frames.setdefault(model.features, frame)
        return out_of_fold(model, frame, students)

    Path("scorer.toml").write_text((folder / "scorer.toml").read_text())
    os.environ.pop("SCORER_DATABASE_URL", None)
    url = subprocess.check_output([sys.executable, "-m", "scorer", "cluster", "url", name], text=True)
    os.environ["SCORER_DATABASE_URL"] = url.strip()
    scorer("migrate")
    with patch.object(Model, "out_of_fold", keep_frame):
        history(folder)
    (folder / "predictions.json.xz").write_bytes(lzma.compress(json.dumps(predictions(frames)).encode()))
    (folder / "database.sql.xz").write_bytes(lzma.compress(dump(), preset=9 | lzma.PRESET_EXTREME))


if __name__ == "__main__":
    os.environ["PYTHONPATH"] = str(Path(sys.modules["scorer"].__file__).resolve().parents[1])
    with tempfile.TemporaryDirectory(dir="/tmp") as home, chdir(home):
        Path(home).chmod(0o711)
        os.environ["SCORER_HOME"] = home
        try:
            make("recorded", make_recorded)
            make("persistence", make_persistence)
        finally:
            scorer("cluster", "stop")
