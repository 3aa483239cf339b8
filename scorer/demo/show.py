"""Runs the job on a demo's records, and prints the list, how it turned out, and where to go next."""

import os
import shlex
import shutil
import sys
from datetime import date
from pathlib import Path

import pandas as pd

from scorer.advising.queries import rows
from scorer.demo.database import make_logins
from scorer.demo.scenes import Scene
from scorer.errors import ScorerError
from scorer.nightly import nightly_run
from scorer.reports.printing import print_list
from scorer.store.connection import URL_VARIABLE, Connection, connect
from scorer.terminal import print_table, say
from scorer.wording import count, number, percent
from training.metrics import auc

ROWS_SHOWN = 15
SCORES = """
    SELECT student_id, scores.risk, scores.band, list.rank IS NOT NULL AS listed
    FROM student_risk.current_scores AS scores LEFT JOIN student_risk.at_risk_list AS list USING (student_id)
    ORDER BY scores.risk DESC
"""


def show(scene: Scene) -> None:
    """Runs the job on each of the scene's days."""
    with connect(scene.url) as connection:
        lists = []
        for day in scene.days:
            summary = nightly_run(scene.url, scene.config, day)
            lists.append((summary.as_of, pd.DataFrame(rows(connection, SCORES))))
        say(f"\n{scene.introduction}")
        if len(lists) > 1:
            _print_weeks(lists, scene)
        print_list(connection, limit=ROWS_SHOWN)
        if scene.outcomes is not None:
            _print_outcomes(connection, scene, scene.outcomes)
        [(first,)] = connection.execute(
            "SELECT student_id FROM student_risk.at_risk_list ORDER BY rank LIMIT 1"
        )
        _print_next_steps(scene, first)
        _print_sign_in(connection)


def _print_weeks(lists: list[tuple[date, pd.DataFrame]], scene: Scene) -> None:
    name = scene.config.target.outcome_names[0]
    headers, table, before = ["Day", "Students", "Listed", "New on the list"], [], pd.Series()
    for day, scores in lists:
        listed = scores.loc[scores["listed"], "student_id"]
        table.append([str(day), count(len(scores)), count(len(listed)), count((~listed.isin(before)).sum())])
        before = listed
        if scene.outcomes is not None:
            # Whoever is gone by the last day has dropped their courses.
            table[-1].append(percent((listed.map(scene.outcomes).fillna(name) == name).mean()))
    headers += [f"Listed who ended as {name}"] * (scene.outcomes is not None)
    say("\nHow the list moved\n")
    print_table(headers, table, headers[1:])
    say()


def _print_outcomes(connection: Connection, scene: Scene, outcomes: pd.Series) -> None:
    name = scene.config.target.outcome_names[0]
    scored = pd.DataFrame(rows(connection, SCORES))
    known = scored[scored["student_id"].isin(outcomes.index)]
    say("\nHow the list turned out\n")
    if known.empty:
        say("That is not known: the later records are missing or incomplete. Try an earlier --as-of.")
        return
    known = known.assign(at_risk=known["student_id"].map(outcomes) == name)
    headers = ["Band", "Students", "Mean risk", f"Ended as {name}"]
    bands = [
        (band, count(len(group)), percent(group["risk"].mean()), percent(group["at_risk"].mean()))
        for band, group in [*known.groupby("band", sort=False), ("Everybody", known)]
    ]
    print_table(headers, bands, headers[1:])
    listed, total = known[known["listed"]], known["at_risk"].sum()
    found = listed["at_risk"].sum()
    say(f"\nOf the {len(listed):,} listed, {found:,} ended as {name}, out of {total:,} who did in all.")
    say(f"AUC: {number(auc(known['at_risk'].to_numpy(), known['risk'].to_numpy()))}.")
    if len(known) < len(scored):
        say(f"{len(scored) - len(known):,} scored students have no known outcome, and are left out.")
    say(scene.caveat)


def _command() -> str:
    # After `make demo` the command is in a virtual environment that is not on the PATH.
    beside_python = Path(sys.executable).with_name("scorer")
    return (
        "scorer" if shutil.which("scorer") or not beside_python.exists() else shlex.quote(str(beside_python))
    )


def _print_sign_in(connection: Connection) -> None:
    try:
        logins = make_logins(connection)
    except ScorerError as error:
        say(f"\nThe demo could not make logins for the web pages. {error}")
        return
    say("\nThese logins are for the web pages:\n")
    print_table(["Login", "Password", "Sees"], logins, ())
    database = "" if os.environ.get(URL_VARIABLE) else f" --database {connection.info.dbname}"
    say(f"\nTo open the list in your browser:\n\n  {_command()} serve{database} --open")


def _print_next_steps(scene: Scene, student_id: str) -> None:
    scorer = _command()
    commands = [
        f'psql "${URL_VARIABLE}" -c "SELECT rank, student_id, risk, band FROM student_risk.at_risk_list"',
        f"{scorer} list",
        f"{scorer} explain {shlex.quote(student_id)}",
        f"{scorer} models card",
    ]
    # The user's own URL may hold a password. The private cluster's holds none.
    if not os.environ.get(URL_VARIABLE):
        commands.insert(0, f"export {URL_VARIABLE}={shlex.quote(scene.url)}")
    say("\nTo look further:\n")
    for command in commands:
        say(f"  {command}")
    say(f"\nUnset {URL_VARIABLE} before you load records of your own.")
