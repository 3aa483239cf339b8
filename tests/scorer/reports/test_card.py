import html
import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from scorer.demo.college import simulate_college
from scorer.disclosure import rounded
from scorer.reports.label_counts import describe_returns, labels_table
from scorer.targets import open_target

RECORDED = """
[target]
kind = "recorded"
column = "result"
classes = ["fail", "pass", "merit"]
at_risk = "fail"
[model]
protected_inputs = true
[list]
capacity = 8
[columns]
mark = { kind = "number", branch = "<i>work</i>" }
resit = { kind = "category", branch = "<i>work</i>" }
origin = { kind = "category", branch = "background", protected = true }
"""


def card(cli, *arguments):
    cli.ok("models", "card", *arguments)
    return (cli.folder / "model-card.html").read_text(encoding="utf-8")


def words(page):
    return " ".join(html.unescape(re.sub(r"<[^>]*>", " ", page)).split())


def test_the_card_is_whole_self_contained_and_agrees_with_the_run(published_college):
    page = card(published_college.cli)
    text = words(page)
    for part in (
        "Simulated data",
        "neither enrolled nor graduated in the term that starts in",
        "not for admissions, dismissal or withdrawing aid",
        "they have enrolled again since",
        "out of fold",
        "Contact first",
        "By sex and ethnicity",
        "Limits",
    ):
        assert part in text
    for absent in ("optimistic", "Protected characteristics are inputs", "have changed since", "S000"):
        assert absent not in text
    assert {address[:5] for address in re.findall(r'(?:src|href)="([^"]*)', page)} == {"data:"}
    [(metrics,)] = published_college.query("SELECT metrics FROM scorer.model_versions")
    assert f"branchnet {metrics['log_loss']:.3f}" in text
    assert f"logistic regression {metrics['baselines']['logistic_regression']['log_loss']:.3f}" in text


def test_a_card_keeps_to_its_models_inputs_after_the_config_changes(published_institution):
    cli = published_institution.cli
    config = published_institution.college.config_text
    (cli.folder / "scorer.toml").write_text(config.replace('label = "entry score"', "input = false"))
    text = words(card(cli, 1))
    assert "The target or the inputs have changed" in text
    assert "entry score" in text
    assert "Simulated" not in text


def test_a_recorded_targets_card_warns_and_shows_no_small_group(cli):
    rng = np.random.default_rng(0)
    mark = rng.normal(size=300)
    result = np.where(mark + rng.normal(size=300) < -0.5, "fail", "pass").astype(object)
    result[:4], result[-40:] = "merit", ""
    origin = ["Atlantis"] * 3 + list(rng.choice(["<b>north</b>", "south"], 297))
    students = pd.DataFrame({"mark": mark, "resit": result == "fail", "origin": origin, "result": result})
    students.to_csv(cli.folder / "students.csv", index_label="student_id")
    (cli.folder / "scorer.toml").write_text(RECORDED)
    cli.ok("load", "students", "students.csv")
    cli.ok("run")
    page = card(cli)
    text = words(page)
    assert "These figures are optimistic" in text
    assert "Protected characteristics are inputs to this model: origin" in text
    assert "Kept out, as they would give the outcome away or cannot be known in time: resit" in text
    assert f"Trained on: pass or merit {rounded(np.isin(result, ['pass', 'merit']).sum())}" in text
    assert "the top 20%" in text
    assert "Atlantis" not in text
    assert "<b>north</b>" in text
    assert not re.search("<[bi]>", page)


def test_a_card_is_refused_once_one_of_its_models_outcomes_has_gone(cli, connection):
    rng = np.random.default_rng(0)
    mark = rng.normal(size=200)
    result = np.array(["fail", "pass", "merit"])[np.digitize(mark + rng.normal(size=200), [-0.5, 0.5])]
    result[-20:] = ""
    students = pd.DataFrame({"mark": mark, "resit": "no", "origin": "south", "result": result})
    students.to_csv(cli.folder / "students.csv", index_label="student_id")
    (cli.folder / "scorer.toml").write_text(RECORDED)
    cli.ok("load", "students", "students.csv")
    cli.ok("run")
    connection.execute("UPDATE scorer.students SET outcome = NULL WHERE outcome = 'pass'")
    refusal = cli("models", "card")
    assert refusal.exit_code == 1
    assert "changed too much" in refusal.stderr


@pytest.mark.parametrize(("arguments", "message"), [((), "no champion yet"), ((7,), "version 7")])
def test_a_card_needs_a_model(loaded_college, arguments, message):
    result = loaded_college.cli("models", "card", *arguments)
    assert result.exit_code == 1
    assert message in result.stderr


def counts_of(college, records, most=10**6):
    target = replace(open_target(records, college.config), withheld={records.terms.at[4, "term_code"]})
    return dict(labels_table(target, target.examples("term_end").labelled().sample(most)).rows)


def test_every_enrolment_is_accounted_for_once():
    college = simulate_college(2_000)
    records = college.records()
    records.outcomes["kind"] = records.outcomes["kind"].replace("excluded", "transfer")
    counts = counts_of(college, records, 900)
    assert counts.pop("Left out: any other reason") == "fewer than 10"
    counts = {name: int(n.replace(",", "")) for name, n in counts.items()}
    assert counts.pop("All") == rounded(len(records.enrolments))
    assert sum(counts.values()) == pytest.approx(len(records.enrolments), abs=2 * len(counts))
    enrolled = records.enrolments_per_term
    for why, expected in {
        "in an optional term, such as a summer": enrolled[2::3].sum(),
        "the term has not reached this stage": enrolled[18],
        "had left, or could not be scored, at this stage": (records.outcomes["term"] < 18).sum(),
    }.items():
        assert counts[f"Left out: {why}"] == rounded(expected)
    assert sum("withheld" in name or "sample" in name for name in counts) == 2


def test_a_small_exclusion_cannot_be_worked_out_from_the_total(college):
    records = college.records()
    awards = records.outcomes.query("kind == 'award' and term == 10").index
    records.outcomes.loc[awards[:2], "kind"] = "excluded"
    counts = counts_of(college, records)
    assert "Left out: excluded (death or service)" not in counts
    assert re.fullmatch(r"\d,\d\d[05]", counts["All"])


def test_dropouts_who_came_back_are_counted(college):
    records = college.records()
    target = open_target(records, college.config)
    examples = target.examples("term_start").labelled()
    dropouts = examples.take(examples.labels == 0)
    terms_of = records.enrolments.groupby("student")["term"].agg(list)
    back = sum(
        any(later > term + 3 for later in terms_of[student])
        for student, term in zip(dropouts.students, dropouts.terms, strict=True)
    )
    assert describe_returns(examples, target) == (
        f"Of about {rounded(len(dropouts))} times that a student was counted as having left, they have "
        f"enrolled again since in {rounded(back) / rounded(len(dropouts)):.0%}."
    )
