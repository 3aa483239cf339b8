"""What the webhook is told."""

import pytest

from scorer.config.schedule import Worker
from scorer.monitoring.notices import notify
from tests.runs import add_run
from tests.servers import free_port


@pytest.fixture
def finish(database_url, connection, college):
    def finish(status="succeeded", config=college.config, **details):
        error = "The feed is empty." if status == "failed" else None
        notify(database_url, config, add_run(connection, status, **details), error)

    return finish


def test_only_changes_are_told(webhook, finish):
    finish()
    finish(alerts=["gpa"])
    finish(alerts=["gpa"])
    finish("failed")
    finish(alerts=["gpa"])
    finish(alerts=["gpa", "credits"])
    told = [(notice["run_id"], notice["event"]) for notice in webhook.notices]
    assert told == [(2, "alerts"), (4, "failed"), (5, "recovered"), (6, "alerts")]
    assert "The feed is empty." in webhook.notices[1]["text"]
    assert [alert["subject"] for alert in webhook.notices[-1]["alerts"]] == ["credits"]


def test_every_run_can_be_told(webhook, finish, college):
    finish(config=college.config.model_copy(update={"worker": Worker(notify="every_run")}))
    assert [notice["event"] for notice in webhook.notices] == ["succeeded"]


def test_a_columns_name_cannot_become_a_mention(webhook, finish):
    finish(alerts=["<!channel>"])
    assert "&lt;!channel&gt; has shifted" in webhook.notices[0]["text"]


@pytest.mark.parametrize("answer", [302, 500])
def test_a_refusal_is_logged_without_the_address(webhook, finish, caplog, answer):
    webhook.answer = answer
    finish("failed")
    assert f"answered {answer}" in caplog.text
    assert "secret-token" not in caplog.text


@pytest.mark.parametrize("address", ["http://127.0.0.1:{port}/secret-token", "secret-token"])
def test_a_broken_address_is_logged_without_being_quoted(webhook, finish, caplog, monkeypatch, address):
    monkeypatch.setenv("SCORER_WEBHOOK_URL", address.format(port=free_port()))
    finish("failed")
    assert "The webhook was not told" in caplog.text
    assert "secret-token" not in caplog.text
