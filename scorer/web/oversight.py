"""The pages that hold no student, which every role may see: the summary, and the model's health."""

from flask import Blueprint, g, render_template
from flask.typing import ResponseReturnValue

from scorer.advising.queries import band_names, rows

pages = Blueprint("oversight", __name__)

HEALTH = {
    "alerts": "SELECT * FROM student_risk.alerts WHERE published ORDER BY position",
    "champions": "SELECT * FROM student_risk.model_versions WHERE status = 'champion' ORDER BY model_version",
    "calibration": """
        SELECT calibration.* FROM student_risk.calibration
        JOIN student_risk.model_versions USING (model_version)
        WHERE status = 'champion' ORDER BY bin
    """,
    "performance": "SELECT * FROM student_risk.performance ORDER BY run_id DESC, term_code DESC, checkpoint",
    "drift": "SELECT * FROM student_risk.drift WHERE published ORDER BY rank, kind, subject, metric",
    "fairness": "SELECT * FROM student_risk.fairness WHERE published ORDER BY position",
    "runs": "SELECT * FROM student_risk.runs ORDER BY run_id DESC LIMIT 10",
    "decisions": """
        SELECT * FROM student_risk.decisions WHERE decision <> 'unchanged' ORDER BY decision_id DESC LIMIT 8
    """,
    "importance": """
        SELECT * FROM student_risk.branch_importance WHERE form = 'sound' ORDER BY checkpoint, importance DESC
    """,
}


@pages.get("/summary")
def summary() -> ResponseReturnValue:
    run_id = g.run and g.run["run_id"]
    return render_template(
        "summary.html",
        cells=rows(
            g.connection,
            "SELECT * FROM student_risk.risk_summary WHERE run_id = %s ORDER BY mean DESC",
            run_id,
        ),
        branches=rows(g.connection, "SELECT * FROM student_risk.branch_summary WHERE run_id = %s", run_id),
        bands=band_names(g.connection),
    )


@pages.get("/health")
def health() -> ResponseReturnValue:
    return render_template(
        "health.html", **{name: rows(g.connection, query) for name, query in HEALTH.items()}
    )
