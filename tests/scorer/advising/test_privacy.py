"""Exporting and erasing one student."""

import json
import re
import subprocess

from scorer.advising import privacy
from scorer.nightly import nightly_run
from scorer.store.binaries import server_programs
from scorer.store.lock import run_lock
from tests.fixtures.college import load_college

NOTE = "INSERT INTO student_risk.outreach (student_id, channel, note) VALUES (%s, 'phone', %s)"
SNOOZE = """
    INSERT INTO scorer.overrides (student_id, kind, reason, expires_on)
    VALUES (%s, 'snooze', %s, current_date + 5)
"""


def dump(site):
    """With binary values spelt out, so that a name inside a model would be found."""
    pg_dump = [server_programs() / "pg_dump", "--dbname", site.url]
    text = subprocess.run(pg_dump, capture_output=True, check=True).stdout
    return text + b"".join(
        artifact or b"" for (artifact,) in site.query("SELECT artifact FROM scorer.model_versions")
    )


def test_after_a_reload_and_two_nights_the_student_is_nowhere(published_institution):
    site = published_institution
    # Someone whose name is theirs alone, and who is old enough to be among the training examples.
    [(student_id, name)] = site.query("""
        SELECT student_id, name FROM student_risk.current_scores AS scores
        WHERE (SELECT count(*) FROM scorer.students WHERE strpos(name, scores.name) > 0) = 1
            AND (SELECT count(*) FROM scorer.enrolments WHERE student_id = scores.student_id) > 4
        ORDER BY risk DESC LIMIT 1
    """)
    [(friend,)] = site.query(
        "SELECT min(student_id) FROM scorer.students WHERE student_id <> %s", [student_id]
    )
    site.query(NOTE, [student_id, f"{name} is unwell"])
    site.query(NOTE, [friend, f"Lives with {name.upper()} ({student_id})."])
    site.query(SNOOZE, [friend, f"Caring for {name}"])
    champion = """
        SELECT model_version, examples, trained_on_erased FROM scorer.model_versions WHERE status = 'champion'
    """
    [before] = site.query(champion)
    assert student_id.encode() in dump(site) and name.encode() in dump(site)

    site.cli.ok("erase", student_id)
    load_college(site.url, site.college)
    for _ in range(2):
        nightly_run(site.url, site.config)

    text = dump(site).decode(errors="replace").casefold()
    assert student_id.casefold() not in text and name.casefold() not in text
    assert site.query("SELECT note FROM scorer.outreach") == [("Lives with [erased] ([erased]).",)]
    [after] = site.query(champion)
    assert after[0] > before[0] and after[1] < before[1] and not after[2]
    assert "erased before" in site.cli.ok("erase", student_id)


def test_the_export_holds_everything_that_erasure_removes(office):
    office.query(NOTE, ["0000001", "Olá"])
    office.query(SNOOZE, ["0000001", "Away"])
    office.query("INSERT INTO scorer.outcomes VALUES ('0000001', 'past', 'withdrawn')")
    printed = office.cli().ok("export", "0000001")
    held = json.loads(printed)
    assert held["outreach"][0]["note"] == "Olá" and held["models"][0]["branches"] == [
        "academic",
        "engagement",
    ]
    assert set(re.findall(r'"(\d{7})"', printed)) == {"0000001"}

    def sizes():
        tables = office.query("SELECT tablename FROM pg_tables WHERE schemaname = 'scorer'")
        return {table: office.query(f"SELECT count(*) FROM scorer.{table}")[0][0] for (table,) in tables}

    before = sizes()
    office.cli().ok("erase", "0000001")
    removed = {table: before[table] - size for table, size in sizes().items() if size < before[table]}
    assert len(removed) >= 10
    assert removed == {
        table: len(rows) for table, rows in held.items() if rows and table not in ("models", "runs")
    }


def test_models_that_hold_rows_or_the_name_are_deleted(office):
    copy = """
        INSERT INTO scorer.model_versions (
            run_id, family, checkpoint, status, classes, branches, baseline, config, signature, fingerprint,
            examples, libraries, metrics, holds_rows, artifact
        ) VALUES (1, 'other', 'term_end', 'retired', '{}', '{}', 0, '{}', '', '', 100, '{}', '{}', %s, %s)
    """
    office.query(copy, [True, b"support vectors"])
    office.query(copy, [False, json.dumps({"categories": ["Student Nº0000001"]}).encode()])
    assert "Stored models deleted: 2" in office.cli().ok("erase", "0000001")
    models = office.query(
        "SELECT trained_on_erased, artifact FROM scorer.model_versions ORDER BY model_version"
    )
    assert models == [(True, b"weights"), (True, None), (True, None)]


def test_redaction_spares_what_only_looks_like_the_student(office):
    office.query(
        "INSERT INTO scorer.students (student_id, name) VALUES ('12', 'Grace'), ('a.b+c1', 'Ng, Wei')"
    )
    office.query(
        NOTE, ["0000001", "Grace has 12 credits, a grace period, and Graceland. wei  ng; aXb+c1; a.b+c1"]
    )
    for student_id in ("12", "a.b+c1"):
        privacy.erase(office.connection(), student_id)
    assert office.query("SELECT note FROM scorer.outreach") == [
        ("[erased] has 12 credits, a grace period, and Graceland. [erased]; aXb+c1; [erased]",)
    ]
    assert privacy.erased_among(office.connection(), ["12", "012", "a.b+c1", "0000001"]) == {"12", "a.b+c1"}


def test_nothing_changes_for_a_mistyped_id_or_during_a_run(office, monkeypatch):
    monkeypatch.setattr("scorer.store.lock.USUAL_WAIT_SECONDS", 0.1)
    assert "no student" in office.cli()("erase", "1").stderr
    assert "no student" in office.cli()("export", "1").stderr
    assert office.cli("registrar")("erase", "0000001").exit_code == 1
    with run_lock(office.connection()):
        assert "in progress" in office.cli()("erase", "0000001").stderr
    assert len(office.ids("students")) == 200
    assert office.query("SELECT count(*) FROM scorer.erasures") == [(0,)]
