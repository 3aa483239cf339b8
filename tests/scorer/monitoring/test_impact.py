"""The impact of outreach: on made-up trials, and from a database's lists and contacts."""

import numpy as np
import pytest

from scorer.service import Service
from scorer.targets import open_target
from tests.trials import HABITS, made_up_students, trial


@pytest.fixture
def random():
    return np.random.default_rng(0)


@pytest.mark.parametrize("habit", HABITS)
def test_no_habit_of_staff_or_students_is_taken_for_an_effect(random, habit):
    found = [trial(made_up_students(random, 1_500), random, **HABITS[habit]) for _ in range(8)]
    assert sum(each.verdict in ("helped", "worse") for each in found) <= 1
    # Comparing those who answered with the rest would give over 20 points.
    assert abs(np.mean([each.effect for each in found])) < 0.08


@pytest.mark.parametrize(("tried", "compared"), [(0.5, "tried"), (1.0, "listed")])
def test_a_planted_effect_is_found(random, tried, compared):
    found = trial(made_up_students(random, 3_000), random, effect=0.1, tried=tried)
    assert (found.verdict, found.compared) == ("helped", compared)
    assert found.low < 0.1 < found.high


def test_too_few_says_how_many_it_would_take(random):
    few = trial(made_up_students(random, 150), random)
    assert few.verdict == "too_few"
    assert 600 <= few.needed <= 1_000
    assert trial(made_up_students(random, 2 * few.needed), random).verdict == "no_clear_effect"
    assert trial(made_up_students(random, 20), random).effect is None


def test_attempts_on_a_past_list_are_set_beside_what_happened(loaded_institution, open_office):
    site = loaded_institution
    config = site.config.model_copy(update={"list": site.config.list.model_copy(update={"capacity": 0.5})})
    service, terms = Service(site.url, config), site.college.records().terms
    day = terms.at[12, "starts_on"].date()
    service.run(day)
    assert "too few to tell" in site.cli.ok("impact")
    listed = service.view("at_risk_list").set_index("student_id")["risk"]
    tried, late, struck = listed.index[::2], listed.index[1:20:2], listed.index[21]
    add = """
        INSERT INTO scorer.outreach (student_id, contacted_on, channel, outcome)
        SELECT unnest(%s::text[]), %s::date + %s, 'phone', 'no_answer'
    """
    for students, delay in ((tried, 0), (late, 500), ([struck], 0)):
        site.query(add, [list(students), day, delay])
    site.query(
        """
        INSERT INTO student_risk.struck_contacts (contact_id, reason)
        SELECT contact_id, 'Wrong student' FROM scorer.outreach WHERE student_id = %s
        """,
        [struck],
    )

    examples = open_target(site.college.records(), config).examples("term_start").labelled()
    examples = examples.take(examples.terms == 12)
    stayed = dict(zip(examples.student_ids, examples.labels != 0, strict=True))
    judged = [student for student in tried if student in stayed]
    found = service.impact()
    assert (found.students, found.terms) == (len(judged), terms.at[12, "term_code"])
    assert found.stayed == pytest.approx(np.mean([stayed[student] for student in judged]))
    assert found.foretold == pytest.approx(1 - listed[judged].mean())
    assert found.others == sum(student in stayed for student in listed.index) - len(judged)

    service.run()
    office = open_office(site.url)
    assert f"{found.students} {found.foretold:.0%} {found.stayed:.0%}" in " ".join(
        office.cli("registrar").ok("impact").split()
    )
    [(students, others)] = office.query("SELECT students, others FROM student_risk.impact", who="bi")
    assert (students % 5, others % 5) == (0, 0)
    assert "would take about" in office.browser("bi").get("/impact").text
