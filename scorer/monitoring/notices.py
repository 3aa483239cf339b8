"""Tells a webhook of failures and new alerts. It is sent counts and messages, never a student's data."""

import html
import os
from typing import Any

from psycopg.rows import dict_row

from scorer.config import Config
from scorer.progress import log
from scorer.store.connection import open_database

WEBHOOK_VARIABLE = "SCORER_WEBHOOK_URL"
TIMEOUT_SECONDS = 10
ALERTS_IN_TEXT = 10

RUN = """
SELECT as_of::text, students_scored, students_listed,
       coalesce((SELECT status = 'failed' FROM scorer.runs WHERE run_id < run.run_id
                 ORDER BY run_id DESC LIMIT 1), false) AS follows_failure
FROM scorer.runs AS run WHERE run_id = %(run_id)s
"""
NEW_ALERTS = """
SELECT kind, subject, message FROM scorer.alerts
WHERE run_id = %(run_id)s AND (kind, subject) NOT IN (
    SELECT kind, subject FROM scorer.alerts
    WHERE run_id = (SELECT max(run_id) FROM scorer.runs WHERE status = 'succeeded' AND run_id < %(run_id)s)
)
ORDER BY alert_id
"""


def failure_notice(run_id: int | None, error: str) -> dict[str, Any]:
    subject = "The run could not start" if run_id is None else f"Run {run_id} failed"
    return {"event": "failed", "text": f"{subject}, so the list was not updated. {error}", "error": error}


def success_notice(url: str, run_id: int | None) -> dict[str, Any]:
    """An alert that the last run also raised is left out: a nightly repeat teaches people to ignore it."""
    with open_database(url) as connection:
        cursor = connection.cursor(row_factory=dict_row)
        [run] = cursor.execute(RUN, {"run_id": run_id}).fetchall()
        alerts = cursor.execute(NEW_ALERTS, {"run_id": run_id}).fetchall()
    recovered = run.pop("follows_failure")
    lines = [f"Run {run_id} succeeded, as of {run['as_of']}."]
    lines += [f"New alert: {alert['message']}" for alert in alerts[:ALERTS_IN_TEXT]]
    if len(alerts) > ALERTS_IN_TEXT:
        lines.append(f"`scorer status` shows {len(alerts) - ALERTS_IN_TEXT} more.")
    event = "alerts" if alerts else "recovered" if recovered else "succeeded"
    return {"event": event, "text": "\n".join(lines), "alerts": alerts, **run}


def notify(url: str, config: Config, run_id: int | None, error: str | None) -> None:
    """Reports a run that has ended. Never raises: a broken webhook must not fail a night."""
    address = os.environ.get(WEBHOOK_VARIABLE)
    if not address:
        return
    import requests

    try:
        notice = success_notice(url, run_id) if error is None else failure_notice(run_id, error)
        if notice["event"] == "succeeded" and config.worker.notify == "problems":
            return
        source = f"Student risk scorer ({config.demo} demo)" if config.demo else "Student risk scorer"
        # Chat services read <...> in `text` as links and mentions.
        notice |= {"run_id": run_id, "text": html.escape(f"{source}: {notice['text']}", quote=False)}
        with requests.post(
            address, json=notice, timeout=TIMEOUT_SECONDS, allow_redirects=False, stream=True
        ) as response:
            if response.status_code >= 300:
                log.warning("The webhook answered %d. Check %s.", response.status_code, WEBHOOK_VARIABLE)
    except Exception as failure:
        # The exception's own message quotes the address.
        log.warning("The webhook was not told (%s). Check %s.", type(failure).__name__, WEBHOOK_VARIABLE)
