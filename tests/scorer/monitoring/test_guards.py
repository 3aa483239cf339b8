"""The guards' questions, on values. A logistic regression stands in for the champion."""

from dataclasses import replace
from datetime import date, timedelta

import numpy as np
import pandas as pd
import pytest

from scorer.findings import Finding, Stopped
from scorer.monitoring.guards import Acceptance
from scorer.monitoring.sources import stopped_sources
from scorer.scoring.gate import describe_inputs, why_unreadable
from scorer.targets import open_target
from scorer.targets.training import training_examples
from tests.benchmarks.faults import Planting
from tests.benchmarks.guards import with_corrections
from tests.colleges import guarded_night, simulate
from tests.monitored import recorded_target

# The results of term 2020-1 are just out.
DAY = date(2020, 12, 20)


@pytest.fixture(scope="module")
def sound():
    return simulate(800, years=4, summers=0).on(DAY)


@pytest.fixture(scope="module")
def yesterday(sound):
    return guarded_night(sound.records, sound.config, DAY)


@pytest.fixture(scope="module")
def night(yesterday):
    def night(college, overnight=False, **options):
        def train(training):
            return replace(yesterday.champion, findings=training.findings)

        return guarded_night(
            college.records, college.config, DAY, yesterday.memory if overnight else None, train, **options
        )

    return night


def changed(college, name, how, rows="term_code == '2020-1'"):
    at = Planting(college, DAY, None)
    return at.change(name, college.enrolments.eval(rows).to_numpy(), how)[0]


def without(college, rows):
    return replace(college, enrolments=college.enrolments.query(f"not ({rows})"))


def test_a_sound_night_with_ordinary_corrections_has_no_finding(sound, yesterday, night):
    assert yesterday.findings == []
    assert night(with_corrections(sound, np.random.default_rng(0)), overnight=True).findings == []


@pytest.mark.parametrize(
    ("name", "how", "words"),
    [
        ("gpa", lambda values: values * 0, "'gpa' in term 2020-1 is 0 for 100% of students"),
        ("gpa", lambda values: values * 25, "on average, against 2.7 before"),
        ("gpa", lambda values: values * np.nan, "results were due on 2020-12-20"),
        ("gpa", lambda values: values.mask(values.index % 6 == 0, -1), "is -1 for 1"),
        ("gpa", np.random.default_rng(0).permutation, "far less like each student's own value"),
        ("fees", lambda values: values.map({"owing": "HOLD", "paid": "CLEAR"}), "'CLEAR' for"),
    ],
)
def test_a_column_that_has_just_broken_stops_even_a_first_night(sound, night, name, how, words):
    stopped = night(changed(sound, name, how))
    assert [(each.level, each.subject) for each in stopped.findings] == [("stop", name)]
    assert words in stopped.text
    assert "places on the list" in stopped.text


def test_columns_that_break_together_in_one_programme_are_one_finding(sound, night):
    rows = "term_code == '2020-1' and programme == 'Law'"
    [finding] = night(
        changed(changed(sound, "gpa", lambda v: v * 0, rows), "earned", lambda v: v * 0, rows)
    ).findings
    assert (finding.level, finding.subject) == ("stop", "gpa, earned")
    assert "in programme Law" in finding.message


@pytest.mark.parametrize(
    ("name", "how"), [("gpa", lambda v: (v + 0.25).clip(0, 4)), ("work", lambda v: v * 1.2)]
)
def test_a_real_change_among_the_students_stops_nothing(sound, night, name, how):
    assert not night(changed(sound, name, how)).stopped


def test_a_column_that_is_new_every_year_is_no_news(sound, night):
    years = sound.enrolments["term_code"].str[:4].astype(float)
    assert night(replace(sound, enrolments=sound.enrolments.assign(work=years))).findings == []


@pytest.mark.parametrize("overnight", [False, True])
@pytest.mark.parametrize("term", ["2020-1", "2019-2"])
def test_lost_enrolments_stop_the_night_and_name_the_term(sound, night, term, overnight):
    [finding] = night(without(sound, f"term_code == '{term}' and index % 3 == 0"), overnight).findings
    assert (finding.level, finding.subject) == ("stop", term)


def test_a_file_that_ends_before_the_entrants_stops_a_terms_first_night(sound, night):
    firsts = sound.enrolments.groupby("student_id")["term_code"].transform("min")
    assert "have no enrolment" in night(replace(sound, enrolments=sound.enrolments[firsts < "2020"])).text


def test_settled_values_that_change_in_bulk_stop_the_night_but_filled_blanks_do_not(sound, night, yesterday):
    recoded = changed(sound, "fees", lambda values: values.str[0], "term_code < '2020'")
    assert "column 'fees' has changed for about 100%" in night(recoded, overnight=True).text
    sparse = changed(sound, "work", lambda values: values * np.nan, "index % 2 == 0")
    assert not guarded_night(
        sound.records, sound.config, DAY, night(sparse).memory, lambda _: yesterday.champion
    ).stopped


def test_a_calendar_that_goes_back_stops_the_night(sound, night):
    later = sound.terms["term_code"] >= "2020"
    terms = sound.terms.copy()
    terms.loc[later, ["starts_on", "results_on"]] += pd.Timedelta(days=200)
    assert "2020-1, which the last run scored, now starts" in night(replace(sound, terms=terms), True).text


def test_lost_awards_stop_the_night_with_no_word_of_accepting_it(sound, night):
    for overnight in (False, True):
        stopped = night(replace(sound, outcomes=sound.outcomes[:0]), overnight)
        assert stopped.stopped and "awards" in stopped.text and "--accept-change" not in stopped.text
    assert night(
        replace(sound, outcomes=sound.outcomes[:0]), acceptance=Acceptance({}, accepting=True)
    ).stopped


def test_an_acceptance_holds_for_that_change_alone(sound, night):
    blank, accepting = changed(sound, "gpa", lambda values: values * np.nan), Acceptance({}, accepting=True)
    [note] = night(blank, acceptance=accepting).findings
    assert (note.level, note.text[:21], "--accept" in note.text) == ("note", "Accepted: Column 'gpa", False)
    assert not night(blank, acceptance=Acceptance(accepting.standing)).stopped
    assert night(changed(sound, "gpa", lambda v: v * 25), acceptance=Acceptance(accepting.standing)).stopped
    mended = Acceptance(accepting.standing)
    assert (night(sound, acceptance=mended).findings, mended.standing) == ([], {})


def test_accepting_passes_only_what_was_shown_and_only_until_it_grows():
    def stop(subject, students):
        return Finding("population", subject, "Too few.", "stop", parts={subject: students})

    acceptance = Acceptance({}, accepting=True, shown=["2020-1"])
    with pytest.raises(Stopped) as stopped:
        acceptance.review([stop("2020-1", 100), stop("2019-2", 100)])
    assert [each.subject for each in stopped.value.findings] == ["2019-2"]
    assert Acceptance(acceptance.standing).review([stop("2020-1", 110)])[0].level == "note"
    with pytest.raises(Stopped, match="--accept-change"):
        Acceptance(acceptance.standing).review([stop("2020-1", 200)])


@pytest.mark.parametrize(("name", "value"), [("programme", "Inactive"), ("attendance", np.nan), ("work", 0)])
def test_a_column_that_is_written_when_a_student_leaves_is_kept_out(sound, name, value):
    at = Planting(sound, DAY, None)
    rows = sound.enrolments["student_id"].isin(at.leavers.sample(frac=0.9, random_state=0)).to_numpy()
    college, _ = at.change(name, rows, lambda values: [value + 99 if value == 0 else value] * len(values))
    assert training_examples(open_target(college.records, college.config, DAY), "term_end").kept_out == {name}


def one_sheet(count=900, current=300):
    rng = np.random.default_rng(0)
    score = rng.normal(size=count)
    left = rng.logistic(size=count) > score
    table = pd.DataFrame({"score": score, "outcome": np.where(left, "left", "stayed")})
    return table.assign(outcome=table["outcome"].where(table.index >= current)), left, rng


def test_a_total_that_grows_until_a_student_finishes_is_kept_out():
    table, left, rng = one_sheet()
    table["credits"] = np.where(
        left | table["outcome"].isna(), rng.uniform(5, 110, 900), rng.normal(112, 13, 900)
    )
    assert training_examples(recorded_target(table), "entry").kept_out == {"credits"}


def test_an_open_cohorts_early_leavers_teach_nothing():
    table, left, _ = one_sheet()
    table["cohort"] = np.where(table.index < 300, "2014J", np.where(table.index % 2, "2013B", "2013J"))
    table.loc[left & (table.index < 120), "outcome"] = "left"
    training = training_examples(recorded_target(table), "entry")
    assert (training.kept_out, len(training.examples)) == ({"cohort"}, 600)


def test_a_champion_cannot_read_records_whose_categories_or_scales_are_gone(sound, yesterday):
    def why(college):
        dataset = open_target(college.records, college.config, DAY).examples("term_end").dataset()
        return why_unreadable(describe_inputs(yesterday.champion.dataset), dataset)

    assert why(sound.on(DAY - timedelta(400))) is None
    assert "'fees'" in why(changed(sound, "fees", lambda values: values.replace("owing", "HOLD"), "load > 0"))
    assert "'gpa'" in why(changed(sound, "gpa", lambda values: values * 25, "load > 0"))


@pytest.mark.parametrize(
    ("changes", "today", "stopped"),
    [
        (range(5), 11, []),
        (range(5), 12, ["records"]),
        ([0], 42, []),
        ([0, 30, 60], 110, []),
        ([0, 7, 14], 56, ["records"]),
    ],
)
def test_records_that_usually_change_and_have_stopped_need_action(changes, today, stopped):
    history = [
        (DAY + timedelta(day), {"terms": "", "enrolments": str(min(day, max(changes)))})
        for day in (*changes, today)
    ]
    assert [each.subject for each in stopped_sources(history, ["terms", "enrolments"])] == stopped
