import re
import shlex

import numpy as np
import pandas as pd
import pytest

import scorer
from scorer.errors import ScorerError

OPTIONS = ["--id", "Student no", "--outcome", "Status", "--at-risk", "Left"]


@pytest.fixture
def cohort():
    rng, count = np.random.default_rng(0), 240
    score, commute = rng.integers(40, 100, count), rng.integers(5, 90, count)
    table = pd.DataFrame(
        {
            "Student no": [f"{row:05}" for row in range(count)],
            "SPBPERS_ETHN_CODE": rng.choice(["1", "2", "3"], count),
            "Zone 7": rng.choice(["north", "south"], count),
            "Entry score": np.where(rng.random(count) < 0.1, np.nan, score),
            "Commute": commute,
            "Status": np.where(score + rng.normal(0, 12, count) < 60, "Left", "Stayed"),
        }
    )
    table.loc[:39, "Status"] = None
    return table


def test_python_with_a_data_frame_gives_the_same_scores_as_the_command(cli, new_database, cohort):
    cohort.to_excel(cli.folder / "cohort.xlsx", index=False)
    printed = cli.ok("init", "cohort.xlsx", *OPTIONS)
    for command in re.findall(r"^  scorer (.*)", printed, re.MULTILINE):
        cli.ok(*shlex.split(command))

    service = scorer.Service(new_database(), cli.folder / "python.toml")
    draft = service.init(cohort, student_id="Student no", outcome="Status", at_risk="Left")
    service.migrate()
    service.load("students", cohort)
    assert service.run().scored == 40

    assert draft.unconfirmed == ["Zone 7"]
    ours, theirs = (
        each.view("current_scores").set_index("student_id")["risk"].sort_index()
        for each in (service, scorer.Service(cli.url))
    )
    assert len(ours) == 40
    assert ours.nunique() > 20
    pd.testing.assert_series_equal(ours, theirs, check_exact=True)


def test_the_option_that_init_prints_turns_a_column_on(cli, cohort):
    cohort.to_csv(cli.folder / "cohort.csv", index=False)
    printed = cli.ok("init", "cohort.csv", *OPTIONS)
    service = scorer.Service(config=cli.folder / "scorer.toml")
    assert service.config.inputs("entry") == ("Entry score", "Commute")
    assert "already exists" in cli("init", "cohort.csv", *OPTIONS, "--input", "Zone 7").stderr

    cli.ok("init", "cohort.csv", *OPTIONS, *shlex.split(re.search(r"--force --input '.*?'", printed)[0]))
    assert service.config.inputs("entry") == ("Zone 7", "Entry score", "Commute")


def test_a_service_with_no_file_for_its_config_cannot_draft_one(cohort):
    with pytest.raises(ScorerError, match="give it a path"):
        scorer.Service(config={"columns": {}}).init(cohort, outcome="Status", at_risk="Left")
