"""The vectorised rules of time, held against the same rules written out plainly."""

from dataclasses import replace
from itertools import pairwise

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from scorer.errors import ScorerError
from scorer.targets import open_target
from scorer.targets.by_term import BETWEEN_TERMS
from tests.histories import days, stories

seeded = settings(max_examples=35, derandomize=True, deadline=None, database=None)
checkpoints = st.sampled_from(["term_start", "term_end"])


def date_of(term, checkpoint):
    return term.starts_on if checkpoint == "term_start" else term.results_on


def keys_of(examples):
    return list(
        zip(examples.student_ids, examples.records.terms["term_code"].take(examples.terms), strict=True)
    )


def table_of(examples):
    frame = examples.inputs(steps=4).frame
    frame = frame.astype({name: object for name in frame if frame[name].dtype == "category"})
    return frame.assign(label=examples.labels, key=keys_of(examples))


@seeded
@given(stories(), days, checkpoints)
def test_examples_and_labels_follow_the_rules(story, day, checkpoint):
    examples = open_target(story.records(), story.config, day).examples(checkpoint)
    names = story.config.target.outcome_names
    labels = [names[label] if label >= 0 else None for label in examples.labels]
    assert dict(zip(keys_of(examples), labels, strict=True)) == {
        (student, term.code): story.label(student, term, day)
        for term in story.required_terms()
        if date_of(term, checkpoint) <= day
        for student in story.students_in(term)
        if not story.has_left(student, date_of(term, checkpoint))
    }


@seeded
@given(stories(), days)
def test_current_students_follow_the_rules(story, day):
    term = [term for term in story.required_terms() if term.starts_on <= day][-1]
    expected = [student for student in story.students_in(term) if not story.has_left(student, day)]
    target = open_target(story.records(), story.config, day)
    since = {row.student for row in story.enrolments if term.starts_on < row.term.starts_on <= day}
    waiting = [student for student in since - {*story.students_in(term)} if not story.has_left(student, day)]
    assert list(target.not_scored[BETWEEN_TERMS]) == sorted(waiting)
    if not expected:
        with pytest.raises(ScorerError, match=f"erm {term.code}"):
            _ = target.current
        return
    [(checkpoint, current)] = target.current.items()
    assert checkpoint == ("term_end" if term.results_on <= day else "term_start")
    assert list(current.student_ids) == expected


@seeded
@given(stories(), days, checkpoints, st.randoms(use_true_random=False))
def test_later_rows_and_row_order_change_nothing(story, day, checkpoint, random):
    known = story.known_on(day)
    shuffled = {name: list(getattr(known, name)) for name in ("terms", "enrolments", "outcomes")}
    for rows in shuffled.values():
        random.shuffle(rows)
    whole, cut = (
        table_of(open_target(version.records(), story.config, day).examples(checkpoint))
        for version in (story, replace(known, **shuffled))
    )
    pd.testing.assert_frame_equal(whole, cut, check_exact=True)


@seeded
@given(stories(), checkpoints, st.data())
def test_training_sees_what_scoring_saw_at_the_time(story, checkpoint, data):
    term = data.draw(st.sampled_from(story.required_terms()))
    day = date_of(term, checkpoint)
    tables = []
    for version, as_of in ((story, None), (story.known_on(day), day)):
        examples = open_target(version.records(), story.config, as_of).examples(checkpoint)
        of_term = examples.take(examples.terms == story.terms.index(term))
        tables.append(table_of(of_term).drop(columns="label"))
    pd.testing.assert_frame_equal(*tables, check_exact=True)


@seeded
@given(stories(), checkpoints)
def test_history_features_summarise_the_known_terms(story, checkpoint):
    examples = open_target(story.records(), story.config).examples(checkpoint)
    terms = {term.code: term for term in story.terms}
    for row in table_of(examples).to_dict("records"):
        student, term = row["key"][0], terms[row["key"][1]]
        known = story.known_on(date_of(term, checkpoint)).enrolments
        own = [past for past in known if past.student == student and past.term.starts_on <= term.starts_on]
        passed = [past.passed for past in own if past.passed is not None]
        programmes = [past.programme for past in own if past.programme]
        span = [t for t in story.required_terms() if own[0].term.starts_on <= t.starts_on <= term.starts_on]
        before = own[-2] if len(own) > 1 else None
        required = next((past for past in reversed(own[:-1]) if past.term.required), None)
        expected = {
            "passed [mean]": np.mean(passed) if passed else None,
            "passed [minimum]": min(passed, default=None),
            "passed [1 back]": before and before.passed,
            "passed [last required term]": required and required.passed,
            "load": own[-1].load,
            "[terms since entry]": len(span),
            "[terms attended]": sum(past.term.required for past in own),
            "[terms missed]": sum(student not in story.students_in(t) for t in span),
            "[programme changes]": sum(a != b for a, b in pairwise(programmes)),
        }
        np.testing.assert_allclose(
            [row[name] for name in expected], np.array(list(expected.values()), dtype=float), rtol=1e-6
        )
        assert ("passed" in row) == ("pass rate" in row) == (checkpoint == "term_end")
