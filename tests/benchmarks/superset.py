"""Connects Apache Superset as the BI role, lists the views and charts one, through its REST API.

python -m tests.benchmarks.superset VENV

VENV holds apache-superset==6.1.0, psycopg2-binary, rich, cachetools and flask-caching==2.3.1.
This file runs a second time under its Python, to drive it.
"""

import json
import os
import secrets
import subprocess
import sys
import tempfile
from pathlib import Path

MEAN_RISK = {"expressionType": "SQL", "sqlExpression": "SUM(n * mean) / SUM(n)", "label": "mean_risk"}


def drive_superset(uri):
    from superset.app import create_app

    app = create_app()
    with app.app_context():
        from flask_migrate import upgrade
        from superset import appbuilder, security_manager

        upgrade()
        appbuilder.add_permissions(update_perms=True)
        security_manager.sync_role_definitions()
        password = secrets.token_hex()
        security_manager.add_user(
            "admin", "A", "A", "a@example.org", security_manager.find_role("Admin"), password
        )
    client = app.test_client()
    login = {"username": "admin", "password": password, "provider": "db"}
    token = client.post("/api/v1/security/login", json=login).json["access_token"]

    def call(path, body=None):
        headers = {"Authorization": f"Bearer {token}"}
        return client.open(
            f"/api/v1/{path}", method="POST" if body else "GET", json=body, headers=headers
        ).json

    database = call("database/", {"database_name": "Student risk", "sqlalchemy_uri": uri})["id"]
    views = [
        view["value"] for view in call(f"database/{database}/tables/?q=(schema_name:student_risk)")["result"]
    ]
    dataset = call(
        "dataset/", {"database": database, "schema": "student_risk", "table_name": "risk_summary"}
    )["id"]
    form = {"viz_type": "echarts_timeseries_bar", "x_axis": "programme", "metrics": [MEAN_RISK]}
    query = {
        "datasource": {"id": dataset, "type": "table"},
        "queries": [{"columns": ["programme"], "metrics": [MEAN_RISK]}],
    }
    chart = {
        "slice_name": "Mean risk",
        "viz_type": form["viz_type"],
        "datasource_id": dataset,
        "datasource_type": "table",
    }
    saved = call("chart/", chart | {"params": json.dumps(form), "query_context": json.dumps(query)})["id"]
    bars = call(f"chart/{saved}/data/")["result"][0]["data"]
    students = call(
        "sqllab/execute/", {"database_id": database, "sql": "SELECT * FROM student_risk.current_scores"}
    )
    print(json.dumps({"views": views, "bars": bars, "students": students}))


def main(venv):
    from scorer.demo.college import simulate_college
    from scorer.nightly import nightly_run
    from scorer.store.connection import connect
    from scorer.store.views import defined_views
    from tests.fixtures.college import load_college
    from tests.fixtures.readers import Staff
    from tests.servers import temporary_databases

    with temporary_databases() as databases, tempfile.TemporaryDirectory() as home:
        url, college, staff = databases.new(), simulate_college(300), Staff(databases)
        load_college(url, college)
        nightly_run(url, college.config)
        settings = Path(home, "superset_config.py")
        settings.write_text(f"SECRET_KEY = '{secrets.token_hex()}'\nWTF_CSRF_ENABLED = False\n")
        staff.grant(url)
        try:
            uri = staff.url(url, "bi").replace("postgresql:", "postgresql+psycopg2:")
            variables = {"SUPERSET_HOME": home, "SUPERSET_CONFIG_PATH": str(settings), "BI_URI": uri}
            # -I keeps this folder off the path, where this file would hide Superset's package.
            command = [Path(venv, "bin", "python"), "-I", __file__]
            done = subprocess.run(command, env=os.environ | variables, capture_output=True, text=True)
            assert done.returncode == 0, done.stderr[-3000:]
        finally:
            staff.close()
        with connect(url) as connection:
            mean = "SELECT programme, sum(n * mean) / sum(n) FROM student_risk.risk_summary GROUP BY 1"
            expected = dict(connection.execute(mean).fetchall())
    seen = json.loads(done.stdout.splitlines()[-1])
    bars = {bar["programme"]: bar["mean_risk"] for bar in seen["bars"]}
    assert set(seen["views"]) == set(defined_views())
    assert bars.keys() == expected.keys() and all(abs(bars[name] - expected[name]) < 1e-9 for name in bars)
    assert "permission denied" in str(seen["students"]), seen["students"]
    print(f"Superset lists all {len(seen['views'])} views, and is refused current_scores.")
    print(f"Its saved chart of risk_summary has {len(bars)} bars, equal to the database's own figures.")


if __name__ == "__main__":
    if "BI_URI" in os.environ:
        drive_superset(os.environ["BI_URI"])
    else:
        main(sys.argv[1])
