"""Uses each dependency once, through the command. scripts/smoke.sh runs this on other versions of them.

The file's name keeps it out of `make test`, where other tests cover the same ground.
"""

import importlib
import json
import pkgutil
import signal
import urllib.request

import pandas as pd
import psycopg
import pytest

import scorer
import training
from scorer.demo.college import simulate_college
from tests.commands import Cli
from tests.servers import wait_until


def query(cli, statement):
    with psycopg.connect(cli.url) as connection:
        return connection.execute(statement).fetchall()


@pytest.fixture(scope="module")
def site(new_database, tmp_path_factory):
    """A college that is loaded from each format of file, and has had its first night."""
    cli = Cli(new_database(migrated=False), tmp_path_factory.mktemp("smoke"))
    college = simulate_college(150, years=4)
    files = college.write(cli.folder)
    config = college.config_text.replace('demo = "simulated"\n', "")
    (cli.folder / "scorer.toml").write_text(config, encoding="utf-8")
    files["students"], files["enrolments"] = cli.folder / "students.xlsx", cli.folder / "enrolments.parquet"
    pd.read_csv(cli.folder / "students.csv").to_excel(files["students"], index=False)
    pd.read_csv(cli.folder / "enrolments.csv").to_parquet(files["enrolments"])
    cli.ok("migrate")
    for kind, path in files.items():
        cli.ok("load", kind, path)
    cli.ok("run")
    return cli


def test_every_module_imports():
    for package in (scorer, training):
        for module in pkgutil.walk_packages(package.__path__, f"{package.__name__}."):
            if not module.name.endswith("__main__"):
                importlib.import_module(module.name)
    # The tests' own server, where Docker answers.
    importlib.import_module("testcontainers.community.postgres")


def test_help(site):
    assert "backtest" in site.ok("--help")
    assert "--decimal" in site.ok("init", "--help")


def test_the_list_as_a_workbook(site):
    site.ok("list", "--output", "list.xlsx")
    sheets = pd.read_excel(
        site.folder / "list.xlsx", sheet_name=None, header=None, dtype=str, engine="calamine"
    )
    cells = {cell for sheet in sheets.values() for cell in sheet.to_numpy().flat}
    listed = {student for (student,) in query(site, "SELECT student_id FROM student_risk.at_risk_list")}
    assert len(listed) == 15
    assert listed <= cells


@pytest.mark.parametrize("method", ["shap", "lime"])
def test_explaining_by_column(site, method):
    [(student,)] = query(site, "SELECT student_id FROM student_risk.at_risk_list LIMIT 1")
    assert method in site.ok("explain", student, "--method", method).lower()


@pytest.mark.parametrize(
    "command",
    [
        "models card",
        "analyze --checkpoint term_start",
        "backtest --terms 1 --checkpoint term_start",
        "compare --family all --splits 1 --checkpoint term_start",
    ],
)
def test_reports(site, command, tmp_path):
    site.ok(*command.split(), "--output", tmp_path / "report.html")
    assert "image/svg+xml" in (tmp_path / "report.html").read_text(encoding="utf-8")


def test_the_worker_catches_up_a_missed_night(site):
    published = "SELECT max(run_id) FROM student_risk.current_scores"
    [(last,)] = query(site, published)
    query(
        site,
        """
        UPDATE scorer.runs
        SET started_at = started_at - interval '2 days', finished_at = finished_at - interval '2 days'
        RETURNING run_id
        """,
    )
    with site.start("worker", stdout=None, stderr=None) as worker:
        try:
            wait_until(lambda: worker.poll() is not None or query(site, published) > [(last,)])
            assert worker.poll() is None
            worker.send_signal(signal.SIGTERM)
            worker.wait(60)
        finally:
            worker.kill()
    assert json.loads(site.ok("status", "--json"))["state"] == "ok"


def test_the_pages_are_served(site):
    with site.start("serve", "--port", "0", stderr=None) as server:
        try:
            address = server.stdout.readline().split()[-1]
            direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
            with direct.open(address, timeout=30) as page:
                assert b'type="password"' in page.read()
        finally:
            server.kill()
