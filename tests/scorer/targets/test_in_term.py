"""What is known of a student on a day during the term."""

from dataclasses import replace
from datetime import timedelta

import numpy as np
import pandas as pd
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import PredefinedSplit, cross_val_predict

from scorer.targets import open_target
from scorer.targets.by_term import DROPPED_EVERYTHING
from scorer.targets.dated import ACTIVITY, MARKS
from tests.taught import START, config, taught
from training.folds import folds_of

DAY = START + timedelta(45)
PERSISTENCE = {"kind": "persistence", "horizon": 1}


def opened(college, day=DAY, **target):
    return open_target(college.records(), config(**target), day)


def seen(college, day=DAY, **target):
    """The current students' features and the words of their bad news, by id."""
    [current] = opened(college, day, **target).current.values()
    words = pd.DataFrame(current.dated.words(current.history))
    return current.inputs().frame.set_axis(current.student_ids), words.set_axis(current.student_ids)


def without(college, rows):
    return replace(college, activity=college.activity[~rows])


def activity_of(frame):
    return frame.filter(regex="this |away|trend|seen|steadiness|weakest|activity")


@settings(max_examples=5, derandomize=True, deadline=None, database=None)
@given(st.integers(1, 150), st.sampled_from([{}, PERSISTENCE]), st.integers(0, 99))
@example(10, {}, 0)
@example(110, PERSISTENCE, 1)
def test_later_records_and_the_order_of_rows_change_nothing(days, target, seed):
    college, day = taught(30), START + timedelta(days)
    whole, then = (
        opened(college, day, **target),
        opened(college.known_before(day).shuffled(seed), day, **target),
    )
    assert list(whole.current) == list(then.current)
    for checkpoint in whole.current:
        for first, second in (
            (whole.current[checkpoint], then.current[checkpoint]),
            (whole.examples(checkpoint).labelled(), then.examples(checkpoint).labelled()),
        ):
            assert list(first.student_ids) == list(second.student_ids)
            np.testing.assert_array_equal(first.labels, second.labels)
            pd.testing.assert_frame_equal(first.inputs().frame, second.inputs().frame, check_exact=True)


def test_a_past_snapshot_is_what_a_run_on_that_day_saw():
    records = taught(30).records()
    past = open_target(records, config(), START + timedelta(200)).examples("in_term")
    day = np.sort(past.days[past.terms == 3])[-20]
    past = past.take((past.days == day) & (past.terms == 3))
    stored = past.inputs().frame.set_axis(past.student_ids)
    live, _ = seen(taught(30), day.astype("datetime64[D]").item())
    # A few snapshots are shown without activity or coursework on purpose.
    whole = stored[stored["[never seen]"].notna() & stored["[missed]"].notna()]
    assert len(whole) >= 3
    pd.testing.assert_frame_equal(whole, live.loc[whole.index], check_categorical=False)


def test_in_term_needs_dated_records_in_this_term_and_in_one_with_labels():
    college = taught()
    undated = replace(
        college,
        enrolments=college.enrolments.assign(registered_on=pd.NaT),
        courses=college.courses.assign(added_on=pd.NaT, dropped_on=pd.NaT),
        coursework=college.coursework[:0],
    )
    this_term = undated.activity["term_code"] == "T4"
    assert list(opened(undated).current) == ["in_term"]
    assert list(opened(without(undated, this_term)).current) == ["term_start"]
    assert list(opened(without(undated, ~this_term)).current) == ["term_start"]


def test_who_is_current_follows_the_day():
    college = taught(100)
    courses = college.courses[college.courses["term_code"] == "T4"]
    for day in (START + timedelta(5), START + timedelta(55)):
        target, now = opened(college, day), pd.Timestamp(day)
        held = courses[(courses["added_on"] < now) & ~(courses["dropped_on"] < now)]
        assert set(target.current["in_term"].student_ids) == set(held["student_id"])
    gone = set(courses["student_id"]) - set(held["student_id"])
    assert gone
    assert set(target.not_scored[DROPPED_EVERYTHING]) == gone
    assert gone.isdisjoint(opened(college, day, **PERSISTENCE).current["in_term"].student_ids)


def test_a_student_with_courses_in_two_terms_is_one_example_and_waits_for_both_results():
    college, day = taught(), START + timedelta(70)
    current, now = opened(college, day).current["in_term"], pd.Timestamp(day)
    courses = college.courses[college.courses["term_code"].isin(["T4", "T5"])]
    held = courses[(courses["added_on"] < now) & ~(courses["dropped_on"] < now)].groupby("student_id")
    assert list(current.student_ids) == list(held.groups)
    assert list(current.inputs().frame["[courses held]"]) == list(held.size())

    labels = opened(college, START + timedelta(110)).relabelled(current).labels
    assert list(labels < 0) == list(held["term_code"].max() == "T5")
    labels = opened(college, START + timedelta(170)).relabelled(current).labels
    assert list(labels == 0) == list(held["grade"].agg(lambda grades: (grades != "P").any()))


def test_a_class_whose_grades_are_not_loaded_gives_no_labels():
    college = taught()
    courses = college.courses
    ungraded = (courses["term_code"] == "T2") & (courses["course"] == "ART")
    college = replace(
        college, courses=courses.assign(grade=courses["grade"].mask(ungraded & (courses["grade"] != "W")))
    )
    examples = opened(college).examples("term_start").labelled()
    in_class = courses.loc[ungraded & (courses["added_on"] < "2020-06-01"), "student_id"]
    labelled = set(examples.student_ids[examples.terms == 1])
    assert labelled
    assert labelled.isdisjoint(in_class)


def test_between_terms_nobody_has_a_course_in_progress():
    assert opened(taught(), START - timedelta(10)).current == {}


def test_a_new_unit_of_activity_changes_nothing():
    college = taught()
    recent = college.activity["occurred_on"] >= pd.Timestamp(DAY - timedelta(10))
    doubled = replace(
        college, activity=college.activity.assign(amount=college.activity["amount"] * (1 + recent))
    )
    pd.testing.assert_frame_equal(seen(doubled)[0], seen(college)[0])


def test_a_silent_week_is_nobodys_absence():
    college, last_heard = taught(), DAY - timedelta(7)
    college = replace(college, courses=college.courses.assign(dropped_on=pd.NaT))
    silent = without(college, college.activity["occurred_on"] >= pd.Timestamp(last_heard))
    (before, said_before), (after, said_after) = seen(college, last_heard), seen(silent)
    pd.testing.assert_frame_equal(activity_of(after), activity_of(before))
    pd.testing.assert_series_equal(said_after[ACTIVITY], said_before[ACTIVITY])
    assert [finding.kind for finding in opened(silent).findings] == ["silent_feed"]
    assert not opened(college).findings


def logins_and_library(stopped_for):
    """Everybody logs in until some days ago. Two in five also use the library, whatever their risk."""
    college, rng = taught(150), np.random.default_rng(0)
    seats = college.enrolments.merge(college.terms).merge(pd.DataFrame({"day": range(95)}), "cross")
    rows = seats[["student_id", "term_code"]].assign(
        occurred_on=seats["starts_on"] + pd.to_timedelta(seats["day"], "D"), course="", amount=1.0
    )
    library = rows[(rows["student_id"].str[1:].astype(int) % 5 < 2) & (rng.random(len(rows)) < 0.4)]
    logins = rows[
        (rng.random(len(rows)) < 0.6) & (rows["occurred_on"] < pd.Timestamp(DAY - timedelta(stopped_for)))
    ]
    activity = pd.concat([logins.assign(kind="login"), library.assign(kind="library")])
    return replace(
        college,
        activity=activity,
        enrolments=college.enrolments.assign(registered_on=pd.Timestamp(2019, 1, 1)),
    )


@pytest.mark.parametrize("days", [7, 20])
def test_when_one_kind_stops_nobody_is_absent_for_it(days):
    college = logins_and_library(days)
    frame, words = seen(college)
    assert not words[ACTIVITY].str.contains("no activity").any()
    if days == 7:
        before = activity_of(seen(college, DAY - timedelta(days))[0])
        both = before.index.intersection(frame.index)
        pd.testing.assert_frame_equal(activity_of(frame).loc[both], before.loc[both])
    else:
        assert activity_of(frame).isna().all().all()
    [finding] = opened(college).findings
    assert "'login'" in finding.message and str(DAY - timedelta(days)) in finding.message


def test_a_feed_that_comes_once_a_week_is_silent_only_once_it_misses_a_week():
    college = taught()
    weekly = without(college, college.activity["occurred_on"].dt.day_of_week != DAY.weekday())
    assert not opened(weekly).findings
    missed = without(weekly, weekly.activity["occurred_on"] >= pd.Timestamp(DAY))
    assert [finding.subject for finding in opened(missed, DAY + timedelta(1)).findings] == ["activity"]


def test_after_a_long_silence_or_in_an_untracked_course_students_are_scored_without_activity():
    college = taught()
    activity = college.activity
    frame, words = seen(without(college, activity["occurred_on"] >= pd.Timestamp(DAY - timedelta(20))))
    assert activity_of(frame).isna().all().all()
    assert words[ACTIVITY].isna().all()

    frame, words = seen(without(college, (activity["term_code"] == "T4") & (activity["course"] == "ART")))
    courses = college.courses[college.courses["term_code"] == "T4"].groupby("student_id")["course"].agg(set)
    only_art = frame.index.isin(courses.index[courses == {"ART"}])
    assert only_art.any()
    assert activity_of(frame[only_art]).isna().all().all()
    assert not words[ACTIVITY].str.contains("ART").any()


def test_a_student_who_hands_work_in_and_has_no_activity_has_no_account():
    college = taught()
    student = seen(college)[0]["[standing this term]"].idxmax()
    hidden = without(college, college.activity["student_id"] == student)
    frame, words = seen(hidden)
    assert activity_of(frame).loc[student].isna().all()
    assert pd.isna(words.at[student, ACTIVITY])

    work = hidden.coursework
    idle = work.assign(
        **{name: work[name].mask(work["student_id"] == student) for name in ("submitted_on", "score")}
    )
    frame, words = seen(replace(hidden, coursework=idle))
    assert frame.at[student, "[never seen]"] == 1
    assert " yet; " in words.at[student, ACTIVITY]


def test_a_student_who_is_set_no_work_has_missed_none_and_with_no_activity_has_no_account():
    college = taught(100)
    student = seen(college)[0]["[standing this term]"].idxmax()
    unset = replace(college, coursework=college.coursework[college.coursework["student_id"] != student])
    row = seen(unset)[0].loc[student]
    assert row.filter(regex="missed\\]|hand").drop(["[terms missed]", "[terms just missed]"]).isna().all()
    assert row["[never seen]"] == 0
    assert (
        activity_of(seen(without(unset, unset.activity["student_id"] == student))[0])
        .loc[student]
        .isna()
        .all()
    )


def test_a_student_who_is_always_marked_absent_has_an_account():
    college = taught()
    student, activity = seen(college)[0]["[standing this term]"].idxmax(), college.activity
    absent = activity.assign(amount=activity["amount"] * (activity["student_id"] != student))
    assert seen(replace(college, activity=absent))[0].at[student, "[never seen]"] == 1


def test_students_with_no_account_do_not_flatter_their_classmates():
    college = taught(150)
    before = seen(college)[0]["[standing this term]"]
    after = seen(without(college, college.activity["student_id"].isin(before.index[::3])))[0]
    others = before.index.difference(before.index[::3])
    assert abs(after.loc[others, "[standing this term]"].mean() - before[others].mean()) < 0.05


def test_one_wild_mark_moves_no_classmate():
    college = taught()
    work = college.coursework
    slip = work.query("term_code == 'T4' and assignment == 'A10'").dropna().index[0]
    frames = (
        seen(replace(college, coursework=work.assign(score=work["score"].mask(work.index == slip, mark))))[0]
        for mark in (9999, np.nan)
    )
    pd.testing.assert_frame_equal(*frames)


def test_a_new_timetable_is_no_outage():
    college = logins_and_library(0)
    logins = college.activity.query("kind == 'login'")
    days = (logins["occurred_on"] - pd.Timestamp(START)).dt.days
    college = replace(
        college, activity=logins[(days % 7).isin([1, 3]).where(days < 28, (days % 7).isin([0, 2]))]
    )
    assert not any(opened(college, START + timedelta(days)).findings for days in range(28, 48, 3))


def test_without_course_rows_a_first_assignment_can_be_missed():
    college, day = taught(100), START + timedelta(15)
    bare = replace(college, courses=college.courses[:0], activity=college.activity[:0])
    frame, _ = seen(bare, day, **PERSISTENCE)
    work = college.coursework.query("term_code == 'T4' and assignment == 'A10'")
    on_time = college.enrolments.query("term_code == 'T4' and registered_on < @START")["student_id"]
    missed = work["submitted_on"].isna().groupby(work["student_id"]).sum()[on_time]
    assert missed.sum() > 0 and list(frame.loc[on_time, "[missed]"]) == list(missed)


def test_marked_work_with_no_dates_is_not_missed():
    college = taught(100)
    student = seen(college)[0].query("`[missed]` == 0").index[0]
    work = college.coursework
    first = (work["student_id"] == student) & (work["assignment"] == "A30")
    on_paper = work.assign(**{name: work[name].mask(first) for name in ("submitted_on", "graded_on")})
    assert seen(replace(college, coursework=on_paper))[0].at[student, "[missed]"] == 0


def test_work_with_no_due_date_is_the_latest_only_while_it_is_recent():
    college = taught(100)
    quiz = college.coursework.query("assignment == 'A10'").assign(assignment="Quiz", due_on=pd.NaT)
    with_quiz = replace(college, coursework=pd.concat([college.coursework, quiz]))
    before, after = (
        seen(each)[0].query("`[missed]` == 0").filter(like="the latest") for each in (college, with_quiz)
    )
    pd.testing.assert_frame_equal(after.dropna(), before.dropna())


def test_coursework_that_stops_in_most_courses_is_reported():
    college, day = taught(100), START + timedelta(40)
    work = college.coursework
    stopped = (work["course"] != "ART") & (work["due_on"] >= pd.Timestamp(START + timedelta(30)))
    lost = {name: work[name].mask(stopped) for name in ("submitted_on", "graded_on", "score")}
    assert not opened(college, day).findings
    [finding] = opened(replace(college, coursework=work.assign(**lost)), day).findings
    assert finding.subject == "coursework"


def test_a_small_late_session_with_no_dated_records_leaves_everybody_in_term():
    college, day = taught(), START + timedelta(70)
    courses, later = college.courses, college.courses["term_code"] == "T5"
    college = replace(
        college,
        enrolments=college.enrolments.assign(registered_on=pd.NaT),
        courses=courses.assign(**{name: courses[name].mask(later) for name in ("added_on", "dropped_on")}),
        activity=college.activity.query("term_code != 'T5'"),
        coursework=college.coursework.query("term_code != 'T5'"),
    )
    assert list(opened(college, day).current) == ["in_term"]


def test_an_idle_week_tells_although_the_next_makes_up_for_it():
    college = taught(100)
    activity, before = college.activity, seen(college)[0]
    student = before.query("`[courses held]` == 1 and `[day of the last add]` < 0")[
        "[amount this term]"
    ].idxmax()
    ago = (pd.Timestamp(DAY) - activity["occurred_on"]).dt.days.where(activity["student_id"] == student)
    crammed = replace(college, activity=activity.assign(amount=activity["amount"] * (1 + ago.between(1, 7))))
    after, _ = seen(without(crammed, ago.between(15, 21)))
    assert before.at[student, "[standing in the weakest week]"] > 0.8
    assert after.at[student, "[standing in the weakest week]"] < 0.25
    assert after.at[student, "[standing in steadiness]"] < before.at[student, "[standing in steadiness]"]


def test_a_model_learns_which_kind_of_activity_matters():
    college, rng = taught(150), np.random.default_rng(0)
    telling = college.activity.query("kind == 'minutes'").assign(kind="attendance", amount=1.0)
    # The clicks, which are shuffled among each class, would drown the attendance in a sum.
    noise = college.activity.query("kind == 'clicks'")
    others = college.courses.groupby(["term_code", "course"])["student_id"].transform(rng.permutation)
    seat = ["student_id", "term_code", "course"]
    noise = noise.merge(college.courses[seat].assign(other=others)).assign(
        student_id=lambda rows: rows.pop("other")
    )
    activity = pd.concat([telling, *(noise.assign(kind=f"page {number}") for number in range(4))])
    college = replace(college, activity=activity, coursework=college.coursework[:0])
    dataset = opened(college).examples("in_term").dataset()
    inputs = activity_of(dataset.frame)
    summed = inputs.drop(columns=inputs.filter(like="share of activity").columns)
    assert out_of_fold_auc(inputs, dataset) > out_of_fold_auc(summed, dataset) + 0.05


def out_of_fold_auc(frame, dataset):
    folds, at_risk = PredefinedSplit(folds_of(dataset.students, 3)), dataset.labels == 0
    risks = cross_val_predict(
        LogisticRegression(), frame.fillna(0), at_risk, cv=folds, method="decision_function"
    )
    return roc_auc_score(at_risk, risks)


def test_a_kind_that_is_new_or_gone_this_term_moves_nobody():
    college = taught()
    activity = college.activity
    renamed = activity["kind"].mask(activity["term_code"].eq("T4"), "new " + activity["kind"])
    frame, _ = seen(replace(college, activity=activity.assign(kind=renamed)))
    mix = frame.filter(like="share of activity")
    assert list(mix) == ["[share of activity in clicks]", "[share of activity in minutes]"]
    assert set(mix.dropna().to_numpy().ravel()) == {0}
    assert seen(college)[0][list(mix)].std().max() > 0.1


def test_handing_in_before_the_class_tells_before_the_work_is_due():
    college, day = taught(100), START + timedelta(29)
    frame, _ = seen(college, day)
    standing = frame.query("`[courses held]` == 1 and `[courses dropped]` == 0")[
        "[standing in the latest hand-in]"
    ]
    work = college.coursework.query("term_code == 'T4' and course == 'ART' and assignment == 'A30'")
    sent = (
        work.set_index("student_id")["submitted_on"].fillna(pd.Timestamp(day)).clip(upper=pd.Timestamp(day))
    )
    sent = sent[sent.index.isin(standing.index)]
    assert sent.nunique() > 2
    assert list(standing[sent.index].rank()) == list(sent.rank())


def test_a_reason_names_the_course_and_the_days():
    college = taught()
    activity = college.activity
    student = seen(college)[0].query("`[courses held]` == 1")["[standing this term]"].idxmax()
    own = (activity["student_id"] == student) & (activity["term_code"] == "T4")
    stopped = own & (activity["occurred_on"] >= pd.Timestamp(DAY - timedelta(19)))
    last, course = activity[own & ~stopped].sort_values("occurred_on").iloc[-1][["occurred_on", "course"]]
    days = (DAY - timedelta(1) - last.date()).days
    told = seen(without(college, stopped))[1].at[student, ACTIVITY]
    assert told == f"no activity in {course} for {days} days; most of the class was active this week"


@pytest.mark.parametrize("stopped", [False, True])
def test_work_that_falls_due_while_the_feed_is_stopped_is_not_missed(stopped):
    college, day = taught(100), START + timedelta(33)
    work = college.coursework[college.coursework["term_code"] == "T4"]
    if stopped:
        college = replace(college, coursework=college.known_before(START + timedelta(29)).coursework)
        college = replace(
            college,
            coursework=pd.concat(
                [college.coursework, work.assign(submitted_on=pd.NaT, graded_on=pd.NaT)]
            ).drop_duplicates(["student_id", "term_code", "course", "assignment"]),
        )
    frame, _ = seen(college, day)
    single = frame[
        (frame["[courses held]"] == 1)
        & (frame["[day of the last add]"] < 0)
        & (frame["[courses dropped]"] == 0)
    ]
    counted = work[work["assignment"].isin(["A10"] if stopped else ["A10", "A30"])]
    missed = (~(counted["submitted_on"] < pd.Timestamp(day))).groupby(counted["student_id"]).sum()
    assert missed[single.index].sum() > 0
    assert list(single["[missed]"]) == list(missed[single.index])


def test_marks_that_are_placeholders_are_no_marks():
    college, day = taught(100), START + timedelta(25)
    work = college.coursework
    first = (work["assignment"] == "A10") & (work["course"] == "ART") & (work["term_code"] == "T4")
    ticks = work["score"].mask(first & work["score"].notna(), 100.0 * (work.index % 2))
    assert seen(college, day)[1][MARKS].str.contains("ART").any()
    assert (
        not seen(replace(college, coursework=work.assign(score=ticks)), day)[1][MARKS]
        .str.contains("ART")
        .any()
    )


def test_not_having_registered_is_an_input_only_with_dates_and_once_most_have():
    college = taught()
    enrolments = college.enrolments
    following = enrolments[enrolments["term_code"] == "T4"].set_index("student_id")["registered_on"]
    early, late = START - timedelta(140), START - timedelta(5)
    assert not seen(college, early, **PERSISTENCE)[0]["[not registered]"].any()
    frame, words = seen(college, late, **PERSISTENCE)
    registered = frame.index.isin(following.index[following < pd.Timestamp(late)])
    assert list(frame["[not registered]"] > 0) == list(~registered) == list(words["[registration]"].notna())

    undated = replace(college, enrolments=enrolments.assign(registered_on=pd.NaT))
    assert "[not registered]" not in opened(undated, late, **PERSISTENCE).current["term_end"].inputs().frame


def test_a_students_hardest_course_is_the_one_that_fewest_passed_in_earlier_terms():
    college = taught(30)
    hard = college.courses["grade"].mask(
        college.courses["course"].eq("LAW") & college.courses["term_code"].lt("T4"), "F"
    )
    frame, _ = seen(replace(college, courses=college.courses.assign(grade=hard)))
    now = college.known_before(DAY).courses.query(
        "term_code == 'T4' and course == 'LAW' and dropped_on.isna()"
    )
    takes_it = frame.index.isin(now["student_id"])
    assert takes_it.any() and set(frame.loc[takes_it, "[hardest course]"]) == {"law"}
    assert set(frame["[hardest course]"]) > {"law"}
