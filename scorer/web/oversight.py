"""The pages that hold no student, which every role may see: summary, forecast, impact and model health."""

from typing import Any

from flask import Blueprint, abort, g, render_template, request
from flask.typing import ResponseReturnValue

from scorer.advising.queries import Row, band_names, rows
from scorer.config.target import MAIN
from scorer.disclosure import SMALLEST_ROUNDED_BASE
from scorer.errors import ScorerError
from scorer.reports import health_tables
from scorer.reports.brief import ROUNDED
from scorer.reports.forecast import forecast_brief, forecast_targets, read_forecast
from scorer.reports.impact import impact_brief, stored_impact
from scorer.store.queries import query
from scorer.web import charts

pages = Blueprint("oversight", __name__)


def read(name: str, *parameters: Any) -> list[Row]:
    """The rows of one of the queries in oversight.sql."""
    return rows(g.connection, query(f"oversight.{name}"), *parameters)


@pages.get("/summary")
def summary() -> ResponseReturnValue:
    """Where the risk is: by programme, by part of the record and by course."""
    found = read("programmes")
    college = next((row for row in found if row["programme"] is None), None)
    if college is None:
        return render_template("summary.html", college=None)
    programmes = [row for row in found if row["programme"] is not None]
    # A college that names no programmes has only its total.
    if [row["programme"] for row in programmes] == ["No programme"]:
        programmes = []
    run_id = college["run_id"]
    cells = read("bands", run_id) if college["exact"] and programmes else []
    ended = (read("courses", term["term_code"]) for term in read("ended_terms", g.run["as_of"]))
    return render_template(
        "summary.html",
        college=college,
        programmes=programmes,
        trends=charts.trends(read("trend", college["counted_on"]), found),
        branches=read("branches"),
        apart=charts.against_the_college(read("branch_means", run_id)),
        bands=band_names(g.connection),
        cells={(row["programme"], row["band"]): row["n"] for row in cells},
        courses=next(filter(None, ended), []),
        rounding=ROUNDED,
        smallest_base=SMALLEST_ROUNDED_BASE,
    )


@pages.get("/forecast")
def forecast() -> ResponseReturnValue:
    """How many students will stay."""
    target = request.args.get("target", MAIN)
    try:
        brief = forecast_brief(read_forecast(g.connection, target))
    except ScorerError as error:
        abort(404, str(error))
    return render_template("brief.html", brief=brief, targets=forecast_targets(g.connection), target=target)


@pages.get("/impact")
def impact() -> ResponseReturnValue:
    """Whether outreach works."""
    return render_template("brief.html", brief=impact_brief(stored_impact(g.connection)), targets=[])


@pages.get("/health")
def health() -> ResponseReturnValue:
    """Whether the list can be used, and the evidence."""
    models, labels = read("models"), {row["column_name"]: row["label"] for row in read("labels")}
    return render_template(
        "health.html",
        **{name: read(name) for name in ("findings", "importance", "runs", "decisions")},
        status=read("status")[0],
        models=models,
        calibration=read("calibration", [model["model_version"] for model in models]),
        past=health_tables.past_lists(read("performance")),
        fairness=health_tables.fairness(read("fairness"), labels),
        drift=health_tables.drift(read("drift")),
        rounding=None if g.may["everyone"] else ROUNDED,
    )
