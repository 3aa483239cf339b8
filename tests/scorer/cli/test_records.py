import shutil

import pytest

from scorer.config.presets import preset_text
from tests.commands import Cli
from tests.fixtures.loading import SAMPLES


@pytest.fixture
def samples(blank_loader, loading_url, tmp_path):
    shutil.copytree(SAMPLES, tmp_path, dirs_exist_ok=True)
    return Cli(loading_url, tmp_path)


def test_init_overwrites_a_config_only_when_told_to(samples):
    path = samples.folder / "scorer.toml"
    result = samples("init", "--preset", "xapi")
    assert (result.exit_code, "--force" in result.stderr) == (1, True)
    assert path.read_bytes() == (SAMPLES / "scorer.toml").read_bytes()
    samples.ok("init", "--preset", "xapi", "--force")
    samples.ok("init", "--preset", "xapi")
    assert path.read_text(encoding="utf-8") == preset_text("xapi")


@pytest.mark.parametrize(
    "arguments",
    [[], ["students.csv"], ["students.csv", "--preset", "xapi"], ["--enrolments", "enrolments.csv"]],
)
def test_init_shows_its_forms(samples, arguments):
    assert "Use one of these forms" in samples("init", *arguments).stderr


def test_init_prints_what_it_guessed_and_what_to_do_next(samples):
    arguments = ["--id", "student_id", "--outcome", "bursary", "--at-risk", "no", "--protected", "region"]
    output = " ".join(samples.ok("init", "students.csv", *arguments, "--config", "new one.toml").split())
    assert "region protected category demographic entry" in output
    assert "ssn identifies a person" in output
    assert "scorer load students students.csv --config 'new one.toml'" in output
    assert "4 added" in samples.ok("load", "students", "students.csv", "--config", "new one.toml")


def test_load_reports_what_it_did(samples):
    assert "nothing was written" in samples.ok("load", "students", "students.csv", "--dry-run")
    assert samples.ok("load", "students", "students.csv") == (
        "students: 4 added, 0 changed, 0 unchanged\n  Not in the config, so not stored: ssn\n"
    )
    assert 'Did you mean "enrolments"?' in samples("load", "enrolment", "enrolments.csv").stderr
    assert "Name the file" in samples("load", "terms").stderr


def test_load_sources_shows_the_values_that_a_run_does_not(samples):
    assert "[sources]" in samples("load", "sources").stderr
    with (samples.folder / "scorer.toml").open("a") as config:
        config.write('[sources]\nadvisers.path = "advisers.csv"\n')
    assert "'0012345' is not among the students" in samples("load", "sources", "--dry-run").stderr
    samples.ok("load", "students", "students.csv")
    assert samples.ok("load", "sources") == "advisers: 3 added, 0 changed, 0 unchanged\n"
