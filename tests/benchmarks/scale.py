"""Nights and commands on ever larger simulated colleges: python -m tests.benchmarks.scale [STUDENTS...]."""

import re
import sys
import tempfile
from pathlib import Path

from scorer.demo.college import simulate_college
from scorer.store.connection import connect
from tests.benchmarks.timing import time_scorer
from tests.fixtures.college import load_college
from tests.servers import temporary_databases

COMMANDS = (
    *("--help", "status", "models", "list --limit 50", "list", "list -o list.csv", "list -o list.xlsx"),
    *("explain ID", "export ID", "models card", "analyze", "erase ID"),
)


def measure(students, url, folder):
    college = simulate_college(students)
    print(f"{students:,} current students, {len(college.tables['enrolments']):,} enrolments", flush=True)
    (folder / "scorer.toml").write_text(college.config_text, encoding="utf-8")
    load_college(url, college)
    del college
    with connect(url) as connection:
        connection.execute("VACUUM ANALYZE")

    def report(name, *arguments):
        timing = time_scorer(*arguments, url=url, folder=folder)
        print(f"  {name:<34}{timing.seconds:7.1f} s{timing.peak_gb:6.2f} GB", flush=True)
        for step, seconds in re.findall(r"INFO (.+): done in (.+ s)", timing.log):
            print(f"    {step}: {seconds}")

    report("run, the first night", "run")
    report("run, with nothing changed", "run")
    with connect(url) as connection:
        [(student,)] = connection.execute("SELECT student_id FROM student_risk.at_risk_list WHERE rank = 1")
    for command in COMMANDS:
        report(command, *command.replace("ID", student).split())


def main(*sizes):
    with temporary_databases() as databases, tempfile.TemporaryDirectory() as folder:
        for students in sizes or (10_000, 100_000, 1_000_000):
            url = databases.new()
            measure(students, url, Path(folder))
            databases.drop(url)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
