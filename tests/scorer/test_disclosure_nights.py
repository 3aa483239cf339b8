"""Nothing that a BI login reads, and no report, tells of one student or gives a count under 5."""

import re
from itertools import permutations

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from scorer.monitoring.fairness import audit_errors
from scorer.monitoring.published import ScoredExamples
from scorer.monitoring.sharing import rounded_fairness
from scorer.store.views import declared_views
from tests.monitored import recorded_target

# What differs from night to night whoever the students are: which run or version it is, and when it was made.
BOOKKEEPING = re.compile(r"run_id|published|new|model_version|.*_at|.*_by|decision_id|records_changed_on")
# These also say what the gate decided, which is about models.
OF_THE_GATE = {"model_versions": ["status", "made_the_list"], "decisions": None}
COUNTS = {"n", "students", "students_scored", "students_listed", "listed", "examples", "others", "not_passed"}
SET = "UPDATE scorer.{} SET attributes = attributes || '{}' WHERE student_id = %s"
EVENTS = [
    "INSERT INTO scorer.outcomes (student_id, term_code, kind) "
    "SELECT %s, term_code, 'withdrawn' FROM scorer.published_run ON CONFLICT DO NOTHING",
    SET.format("enrolments", '{"programme": "Sanskrit", "fees_overdue": "yes"}'),
    SET.format("students", '{"ethnicity": "Atlantean", "sex": "X", "age_at_entry": 70}'),
    "DELETE FROM scorer.students WHERE student_id = %s",
]


def seen_by_bi(office):
    """Every different row that the login can read, by view."""
    seen = {}
    for view in (view.name for view in declared_views() if view.readers == "everybody"):
        if (left_out := OF_THE_GATE.get(view, [])) is None:
            continue
        cursor = office.connection("bi").execute(f"SELECT * FROM student_risk.{view}")
        names = [column.name for column in cursor.description]
        kept = [name for name in names if not BOOKKEEPING.fullmatch(name) and name not in left_out]
        seen[view] = {tuple((name, row[names.index(name)]) for name in kept) for row in cursor}
    return seen


def reports(cli):
    """The tables of each report that is made to be passed on."""
    found = []
    for command in (["models", "card"], ["forecast"], ["impact"]):
        cli.ok(*command, "-o", "report.html")
        found += re.findall(
            r"<table>.*?</table>|<p class=.lead.>.*?</p>", (cli.folder / "report.html").read_text(), re.S
        )
    return found


@pytest.mark.parametrize("seed", [0])
def test_nights_that_differ_by_a_few_students_cannot_be_told_apart(published_institution, open_office, seed):
    site, office = published_institution, open_office(published_institution.url)
    random = np.random.default_rng(seed)
    first, first_reports = seen_by_bi(office), reports(site.cli)
    assert all(first[view] for view in ("risk_summary", "forecast", "fairness", "drift", "calibration"))
    query = "SELECT student_id FROM student_risk.at_risk_list ORDER BY student_id"
    students = iter(random.permutation([student for (student,) in site.query(query)]).tolist())

    for events in np.array_split(random.permutation(EVENTS), 2):
        for event in events:
            site.query(str(event), [next(students)])
        assert seen_by_bi(office) == first
        site.cli.ok("run")
        assert seen_by_bi(office) == first
    assert reports(site.cli) == first_reports

    for _ in range(12):
        site.query(EVENTS[0], [next(students)])
    site.cli.ok("run")
    last = seen_by_bi(office)
    assert all(last[view] != first[view] for view in ("risk_summary", "forecast", "fairness", "runs"))
    cells = [cell for rows in last.values() for row in rows for cell in row]
    assert all(value % 5 == 0 for name, value in cells if name in COUNTS and value is not None)
    assert not re.search("Sanskrit|Atlantean", str(cells) + str(reports(site.cli)))


def disclosed(table):
    """From each group's counts of: listed others, listed at risk, unlisted others, and unlisted at risk."""
    group, cell = np.divmod(np.repeat(np.arange(table.size), table.ravel()), 4)
    students = pd.DataFrame({"group": group.astype(str), "outcome": np.where(cell % 2, "left", "stayed")})
    examples = recorded_target(students, {"group": {"protected": True}}).examples("entry")
    judged = ScoredExamples(examples, np.full(len(cell), 0.4), cell < 2)
    rows = rounded_fairness(judged, audit_errors(examples, judged.risk, judged.listed))
    return [(row.value, row.low, row.high, row.n, row.gap, row.gap_low, row.gap_high) for row in rows]


@settings(derandomize=True, max_examples=12, deadline=None)
@given(arrays(int, (2, 2), elements=st.integers(0, 4)), arrays(int, (2, 2), elements=st.integers(25, 45)))
def test_another_college_with_another_small_count_has_the_same_fairness_figures(few, many):
    table = np.array([[few[0, 0], few[0, 1], *many[0]], [12 + few[1, 0], 12 + few[1, 1], *many[1]]])
    shown = disclosed(table)
    for cell in (0, 1):
        # The reader may know the list's length and how many had the outcome, so a student only changes group.
        others = [table.copy() for _ in range(2)]
        for other, (source, destination) in zip(others, permutations(range(2)), strict=True):
            other[source, cell] -= 1
            other[destination, cell] += 1
        assert any(other.min() >= 0 and disclosed(other) == shown for other in others), (table, cell)
