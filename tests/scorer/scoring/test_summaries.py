"""The summaries as a registrar and a BI login read them."""

from collections import Counter

import pytest

from scorer.disclosure import rounded, share
from scorer.scoring.summaries import disclose_courses, write_summaries

PROGRAMMES = "SELECT programme, students, listed, expected FROM student_risk.programme_summary"


def summary(office, who="bi", view="risk_summary", by="band"):
    rows = office.query(f"SELECT programme, {by}, n FROM student_risk.{view}", who=who)
    return {(programme, name): n for programme, name, n in rows}


def programmes(office, who):
    return {programme: tuple(rest) for programme, *rest in office.query(PROGRAMMES, who=who)}


def write_again(office):
    office.query("DELETE FROM scorer.programme_cells")
    write_summaries(office.connection(), 10)


def test_small_programmes_are_pooled_for_bi_and_exact_for_a_registrar(office):
    office.query("UPDATE scorer.predictions SET programme = 'Latin' WHERE student_id < '0000003'")
    office.query("UPDATE scorer.predictions SET programme = NULL WHERE student_id > '0000170'")
    write_again(office)
    sizes = {name: students for name, (students, *_) in programmes(office, "bi").items()}
    assert sizes == {"Other programmes": 30, "Programme 0": 85, "Programme 1": 85, None: 200}
    assert all(n == sizes[cell[0]] for cell, n in summary(office, "bi", "branch_summary", "branch").items())
    assert all(n >= 10 and n % 5 == 0 for n in summary(office).values())
    assert programmes(office, "odd") == programmes(office, "bi")

    exact = Counter(
        office.query("SELECT coalesce(programme, 'No programme'), band FROM student_risk.current_scores")
    )
    assert summary(office, "registrar") == exact
    assert programmes(office, "registrar")["Latin"] == (2, 2, pytest.approx(1.99))
    mean = "SELECT sum(n * mean) / sum(n) FROM student_risk.risk_summary"
    assert office.query(mean) == [(pytest.approx(0.5),)]
    assert office.query(mean, who="bi") == [(pytest.approx(0.5, abs=0.02),)]


def test_a_withdrawal_shows_at_once_in_exact_figures_and_not_in_others(office):
    before = programmes(office, "bi"), summary(office)
    office.query(
        "INSERT INTO scorer.outcomes (student_id, term_code, kind) VALUES ('0000001', 'now', 'withdrawn')"
    )
    [(students, total)] = office.query("SELECT count(*), sum(risk) FROM student_risk.current_scores")
    assert programmes(office, "registrar")[None] == (
        199,
        len(office.ids("at_risk_list")),
        pytest.approx(total),
    )
    assert sum(summary(office, "registrar").values()) == students
    means = "SELECT programme, branch, {} FROM student_risk.{} ORDER BY 1, 2"
    joined = "branch_contributions JOIN student_risk.current_scores USING (student_id) GROUP BY 1, 2"
    assert [row[2] for row in office.query(means.format("mean", "branch_summary"))] == pytest.approx(
        [row[2] for row in office.query(means.format("avg(contribution)", joined))]
    )
    assert (programmes(office, "bi"), summary(office)) == before


def test_new_scores_are_disclosed_with_the_old_sizes_until_ten_students_have_moved(office):
    office.query("DELETE FROM scorer.students WHERE student_id > '0000182' AND student_id::int % 2 = 0")
    office.query("UPDATE scorer.predictions SET risk = risk / 2, probabilities[1] = risk / 2")
    write_again(office)
    assert programmes(office, "bi")["Programme 0"] == (100, 10, 25)
    office.query("DELETE FROM scorer.students WHERE student_id BETWEEN '0000160' AND '0000170'")
    write_again(office)
    assert programmes(office, "bi")["Programme 0"][0] == 85


def test_earlier_terms_stay_and_a_tiny_college_shows_nothing(office):
    before = summary(office)
    office.query("UPDATE scorer.runs SET term_code = 'next', students_scored = 9 WHERE run_id = 10")
    office.query("DELETE FROM scorer.students WHERE student_id > '0000009'")
    write_again(office)
    assert summary(office) == before
    assert programmes(office, "bi") == {}
    assert office.query("SELECT * FROM student_risk.forecast", who="bi") == []
    counts = "SELECT students_scored, students_listed FROM student_risk.runs WHERE published"
    assert office.query(counts, who="bi") == [(None, None)]


def test_courses_are_rounded_as_the_rule_says_and_held_until_ten_results_change(office):
    def shown(who):
        [(today,)] = office.query("SELECT current_date")
        disclose_courses(office.connection(), today)
        rows = office.query(
            "SELECT course, students, not_passed_share FROM student_risk.course_summary", who=who
        )
        return {int(course): tuple(rest) for course, *rest in rows}

    # Course n has n students, of whom every fourth fails. Nobody has a result in the term that has not ended.
    office.query("""
        INSERT INTO scorer.enrolments (student_id, term_code) VALUES ('0000001', 'summer');
        INSERT INTO scorer.courses (student_id, term_code, course, credits, result)
        VALUES ('0000001', 'summer', '99', 3, 'withdrawn');
        INSERT INTO scorer.courses (student_id, term_code, course, credits, result)
        SELECT student_id, 'now', size, 3, CASE WHEN student_id::int % 4 = 0 THEN 'failed' ELSE 'passed' END
        FROM scorer.students, generate_series(1, 60) AS size WHERE student_id::int <= size
    """)
    assert shown("registrar") == {n: (n, pytest.approx(n // 4 / n)) for n in range(1, 61)}
    before = shown("bi")
    assert before == {n: (rounded(n), share(n // 4, n)) for n in range(10, 61)}
    office.query("UPDATE scorer.courses SET result = 'withdrawn' WHERE student_id < '0000012'")
    assert shown("bi") == before
    office.query("UPDATE scorer.courses SET result = 'withdrawn' WHERE student_id < '0000014'")
    assert shown("bi")[60] == (60, 0.42)
