import pytest

from tests.training.planted import planted

CONFIG = """
[target]
kind = "recorded"
column = "outcome"
classes = ["<i>left</i>", "stayed"]
at_risk = "<i>left</i>"

[columns]
grade = { kind = "number", branch = "academic" }
"grade <script>$out of_100$" = { kind = "number", branch = "academic" }
fees = { kind = "category", branch = "money" }
noise = { kind = "number", branch = "money" }
campus = { kind = "category", branch = "money" }
exit_code = { kind = "category", branch = "money" }
sex = { kind = "category", protected = true }
"""


@pytest.fixture
def load_students(cli):
    """Loads so many students, who all have an outcome. Among the columns are a copy and a give-away."""

    def load(count=300):
        dataset = planted(count, classes=2)
        frame = dataset.frame[["grade", "fees", "noise"]].assign(
            student_id=dataset.students,
            outcome=[("<i>left</i>", "stayed")[label] for label in dataset.labels],
            campus="main",
            exit_code=dataset.labels,
            sex=lambda frame: frame["fees"].map({"late": "F", "paid": "M"}),
        )
        frame["grade <script>$out of_100$"] = frame["grade"] * 5
        frame.to_csv(cli.folder / "students.csv", index=False)
        cli.ok("load", "students", "students.csv")

    (cli.folder / "scorer.toml").write_text(CONFIG)
    return load
