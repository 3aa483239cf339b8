import pandas as pd
import pytest
from scipy import stats

from tests.fixtures.college import unmarked

COPY = "grade <script>$out of_100$"
VIEWS = (
    "analyses",
    "associations",
    "redundant_columns",
    "principal_components",
    "column_importance",
    "branch_importance",
)


def view(connection, name):
    cursor = connection.execute(f"SELECT * FROM student_risk.{name}")
    return pd.DataFrame(cursor.fetchall(), columns=[column.name for column in cursor.description])


def test_before_any_run_it_fills_the_views_and_writes_the_report(cli, connection, load_students):
    load_students()
    printed = cli.ok("analyze")
    assert "not stored" in printed
    assert view(connection, "model_versions").empty
    assert view(connection, "runs").empty

    students = pd.read_csv(cli.folder / "students.csv")
    pairs = view(connection, "associations").set_index(["column_name", "other_column"])
    expected = stats.pearsonr(students["grade"], students["outcome"] != "stayed").statistic
    assert pairs.loc[("grade", "[outcome]"), "pearson"] == pytest.approx(expected, abs=1e-6)
    assert pairs.loc[("[outcome]", "grade"), "pearson"] == pytest.approx(expected, abs=1e-6)
    assert connection.execute(
        "SELECT count(*), count(maximum) FROM student_risk.associations WHERE column_name = 'campus'"
    ).fetchone() == (7, 0)

    groups = view(connection, "redundant_columns").groupby("redundant_group")["column_name"].agg(frozenset)
    assert set(groups) == {frozenset({"grade", COPY}), frozenset({"fees", "sex"})}
    importance = view(connection, "column_importance").set_index("column_name")["model_importance"]
    assert set(importance[importance.isna()].index) == {"sex", "exit_code"}
    assert importance.idxmax() in ("grade", COPY)
    assert view(connection, "branch_importance").set_index("branch")["share"]["academic"] > 0.5
    assert view(connection, "principal_components")["cumulative_share"].max() == pytest.approx(1)

    page = (cli.folder / "analysis.html").read_text()
    assert page.count("<img") == 5
    assert "grade &lt;script&gt;" in page
    assert "<script" not in page
    assert "<i>" not in page
    assert "give the outcome away:\nexit_code" in page


def test_it_uses_the_champion_and_replaces_only_its_own_last_analysis(published_college):
    site = published_college
    [(champion,)] = site.query("SELECT model_version FROM student_risk.model_versions")
    scores = site.query("SELECT * FROM student_risk.current_scores ORDER BY student_id")
    for options in (["--paper"], [], ["--threshold", "0.5"]):
        assert site.cli.ok("analyze", "--checkpoint", "term_start", *options).startswith("Simulated")
    assert site.query(
        "SELECT form, threshold, model_version, simulated FROM student_risk.analyses ORDER BY 1"
    ) == [
        ("paper", 0.8, champion, True),
        ("sound", 0.5, champion, True),
    ]
    assert site.query("SELECT * FROM student_risk.current_scores ORDER BY student_id") == scores
    with site.connect() as connection:
        words = {
            cell for name in VIEWS for cell in view(connection, name).to_numpy().flat if isinstance(cell, str)
        }
    names = {*site.config.columns, *(column.branch for column in site.config.columns.values())}
    assert {word for word in words - names if word[0] != "["} == {"term_start", "sound", "paper", "branchnet"}


@pytest.mark.parametrize("command", ["analyze", "compare"])
def test_mistakes_are_refused_with_the_way_to_mend_them(cli, load_students, command):
    def refusal(*options):
        result = cli(command, *options)
        assert result.exit_code == 1
        return result.stderr

    assert "scorer load students" in refusal()
    load_students(30)
    assert "at least 50 students" in refusal()
    assert "Choose entry" in refusal("--checkpoint", "later")
    assert "no folder absent" in refusal("--output", "absent/report.html")
    assert "must end in .html" in refusal("--output", "students.csv")
    assert not list(cli.folder.glob("*.html"))


@pytest.mark.parametrize("command", [["analyze"], ["compare", "--baseline", "none", "--splits", 1]])
def test_a_demos_records_are_never_reported_as_an_institutions(loaded_college, command):
    cli = loaded_college.cli
    (cli.folder / "scorer.toml").write_text(unmarked(loaded_college.college).config_text, encoding="utf-8")
    result = cli(*command)
    assert result.exit_code == 1
    assert "holds the simulated demo" in result.stderr
