import re
import sys

import pytest
from scipy.special import logit

from scorer.errors import ScorerError
from scorer.reports import attribution
from scorer.reports.attribution import attribute_student, print_attribution
from training.analysis import attribution as libraries

FIRST = """
    SELECT student_id, risk, reason FROM student_risk.at_risk_list
    JOIN (SELECT student_id, reason FROM student_risk.reasons WHERE position = 1) AS top USING (student_id)
    ORDER BY rank LIMIT 1
"""


@pytest.fixture(autouse=True)
def _smaller_samples(monkeypatch):
    monkeypatch.setattr(attribution, "BACKGROUND_EXAMPLES", 20)
    monkeypatch.setattr(libraries, "LIME_SAMPLES", 2000)


@pytest.fixture(scope="module")
def site(new_site, full_training):
    site = new_site(published=False)
    site.cli.ok("run")
    return site


@pytest.mark.parametrize("method", ["shap", "lime"])
def test_it_explains_the_published_score_and_never_shows_a_barred_column(site, monkeypatch, method):
    monkeypatch.setattr(attribution, "MOST_SHOWN", 100)
    [(student_id, risk, reason)] = site.query(FIRST)
    # The config at hand is not the one that the score came from.
    (site.cli.folder / "scorer.toml").write_text(site.college.config_text.replace("reason = false", ""))
    printed = site.cli.ok("explain", student_id, "--method", method)
    table = printed[printed.index(f"{method.upper()}, against") :]
    rows = re.findall(r"^(.+?) +([+-]\d+\.\d\d)$", table, re.MULTILINE)
    assert reason in [words for words, _ in rows[:3]]
    assert rows[-1][0] == "other columns"
    assert f"{logit(risk):+.2f}" in table.split("other columns")[1]
    assert not re.search("first_generation|first in the family|dependants|sex|ethnicity|has changed", table)


def test_a_record_that_has_changed_is_said_to_have(published_college, capsys):
    site = published_college
    [(student_id, risk, _)] = site.query(FIRST)
    site.query("""UPDATE scorer.students SET attributes = attributes || '{"entry_score": 99}'""")
    with site.connect() as connection:
        print_attribution(connection, student_id, "lime")
        assert re.search(f"has changed since it was scored.*published {risk:.1%}", capsys.readouterr().out)
        connection.execute("DELETE FROM scorer.enrolments WHERE student_id = %s", [student_id])
        with pytest.raises(ScorerError, match="no longer loaded"):
            attribute_student(connection, student_id, "lime")


def test_it_works_without_a_calendar(cli, connection, load_students):
    load_students()
    connection.execute("UPDATE scorer.students SET outcome = NULL WHERE student_id LIKE '%7'")
    cli.ok("run")
    found = attribute_student(connection, "s0-7", "shap")
    total = found.attribution.baseline + found.attribution.by_source.sum()
    assert total == pytest.approx(logit(found.published_risk), abs=1e-4)
    with pytest.raises(ScorerError, match="no published score"):
        attribute_student(connection, "s0-8", "shap")


def test_a_missing_library_is_named_with_its_install_command(connection, monkeypatch):
    monkeypatch.setitem(sys.modules, "shap", None)
    with pytest.raises(ScorerError, match=r"pip install 'student-risk-scorer\[explain\]'"):
        attribute_student(connection, "S1", "shap")
