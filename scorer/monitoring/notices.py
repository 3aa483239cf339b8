"""Tells operators of failures and new findings, in counts and messages that hold no student data."""

import html
import logging
import os
from typing import Any

from psycopg.rows import dict_row

from scorer.config import Config
from scorer.progress import log
from scorer.store.connection import open_database
from scorer.store.queries import query

WEBHOOK_VARIABLE = "SCORER_WEBHOOK_URL"
CHANNELS_VARIABLE = "SCORER_NOTIFY_URLS"
TIMEOUT_SECONDS = 10
ALERTS_IN_TEXT = 10
# Chat services read <...> as links and mentions, and Apprise undoes the usual escaping for some of them.
PLAIN_BRACKETS = str.maketrans("<>", "\u2039\u203a")

# The webhook's JSON, with at least `event` and `text`.
Notice = dict[str, Any]


def failure_notice(run_id: int | None, error: str) -> Notice:
    subject = "The run could not start" if run_id is None else f"Run {run_id} failed"
    return {"event": "failed", "text": f"{subject}, so the list was not updated. {error}", "error": error}


def digest_notice(error: str) -> Notice:
    return {
        "event": "digest_failed",
        "text": f"Not every adviser got their weekly mail. {error}",
        "error": error,
    }


def success_notice(url: str, run_id: int | None) -> Notice:
    """Only a new finding that needs a person is told: a nightly repeat teaches people to ignore it."""
    with open_database(url) as connection:
        cursor = connection.cursor(row_factory=dict_row)
        [run] = cursor.execute(query("notices.run"), {"run_id": run_id}).fetchall()
        alerts = cursor.execute(query("notices.new_findings"), {"run_id": run_id}).fetchall()
    recovered = run.pop("follows_failure")
    lines = [f"Run {run_id} succeeded, as of {run['as_of']}."]
    lines += [f"New alert: {alert['message']}" for alert in alerts[:ALERTS_IN_TEXT]]
    if len(alerts) > ALERTS_IN_TEXT:
        lines.append(f"`scorer status` shows {len(alerts) - ALERTS_IN_TEXT} more.")
    event = "alerts" if alerts else "recovered" if recovered else "succeeded"
    return {"event": event, "text": "\n".join(lines), "alerts": alerts, **run}


def notify(url: str, config: Config, run_id: int | None, error: str | None) -> None:
    """Reports a run that has ended. Never raises: a broken channel must not fail a night."""
    if not has_channels():
        return
    try:
        notice = success_notice(url, run_id) if error is None else failure_notice(run_id, error)
    except Exception as failure:
        log.warning("No notice could be made (%s).", type(failure).__name__)
        return
    if notice["event"] != "succeeded" or config.worker.notify == "every_run":
        send(notice | {"run_id": run_id}, config.demo)


def has_channels() -> bool:
    return any(os.environ.get(name, "").strip() for name in (WEBHOOK_VARIABLE, CHANNELS_VARIABLE))


def send(notice: Notice, demo: str | None = None) -> bool:
    """Whether the webhook and every channel took the notice. Each that did not is logged."""
    source = f"Student risk scorer ({demo} demo)" if demo else "Student risk scorer"
    taken = [
        send_to_channel(address, number, source, notice)
        for number, address in enumerate(os.environ.get(CHANNELS_VARIABLE, "").split(), 1)
    ]
    if address := os.environ.get(WEBHOOK_VARIABLE):
        text = html.escape(f"{source}: {notice['text']}", quote=False)
        taken.append(post_to_webhook(address, {"run_id": None} | notice | {"text": text}))
    return all(taken)


def send_to_channel(address: str, number: int, source: str, notice: Notice) -> bool:
    from apprise import Apprise, AppriseAsset

    # Apprise's own log may quote parts of an address.
    logging.getLogger("apprise").disabled = True
    channel = Apprise(
        asset=AppriseAsset(app_id=source, app_desc=source, image_url_mask="", image_url_logo="")
    )
    kind = {"failed": "failure", "alerts": "warning", "digest_failed": "warning"}.get(
        notice["event"], "success"
    )
    title = f"{source}: {notice['event'].replace('_', ' ')}"
    if not channel.add(address):
        log.warning("Address %d in %s is not one that Apprise can read.", number, CHANNELS_VARIABLE)
    elif not channel.notify(notice["text"].translate(PLAIN_BRACKETS), title, kind, body_format="text"):
        log.warning("Address %d in %s did not take the notice.", number, CHANNELS_VARIABLE)
    else:
        return True
    return False


def post_to_webhook(address: str, notice: Notice) -> bool:
    import requests

    try:
        with requests.post(
            address, json=notice, timeout=TIMEOUT_SECONDS, allow_redirects=False, stream=True
        ) as response:
            if response.status_code < 300:
                return True
            log.warning("The webhook answered %d. Check %s.", response.status_code, WEBHOOK_VARIABLE)
    except Exception as failure:
        # The exception's own message quotes the address.
        log.warning("The webhook was not told (%s). Check %s.", type(failure).__name__, WEBHOOK_VARIABLE)
    return False
