"""What operators are told, by the webhook and through Apprise."""

import json

import pytest
import requests

from scorer.config.schedule import Worker
from scorer.findings import Finding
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


def test_a_note_is_never_told_until_it_needs_a_person(webhook, finish):
    for level in ("note", "note", "act", "act"):
        finish(alerts=[Finding("drift", "gpa", "It has shifted.", level)])
    assert [notice["run_id"] for notice in webhook.notices] == [3]


def test_each_channel_is_told_though_another_is_broken(webhook, mail_server, finish, monkeypatch, caplog):
    channels = [
        "secret-token",
        f"json://127.0.0.1:{free_port()}/secret-token",
        f"mailto://127.0.0.1:{mail_server.port}?from=scorer@example.edu&to=ops@example.edu",
    ]
    monkeypatch.setenv("SCORER_NOTIFY_URLS", " ".join(channels))
    finish("failed")
    [mail] = mail_server.mails
    assert mail["To"] == "ops@example.edu" and "failed" in mail["Subject"]
    assert "The feed is empty." in mail.get_body(["plain"]).get_content()
    assert len(webhook.notices) == 1
    assert "Address 1" in caplog.text and "Address 2" in caplog.text and "secret-token" not in caplog.text


@pytest.mark.parametrize(
    ("address", "key"),
    [
        ("https://hooks.slack.com/services/T000/B000/secret", "attachments"),
        ("https://chat.googleapis.com/v1/spaces/AAA/messages?key=k&token=secret", "text"),
        ("https://a.logic.azure.com/workflows/1a/triggers/manual/paths/invoke?sig=secret", "attachments"),
    ],
)
def test_a_chat_service_gets_its_own_format_and_no_mention(finish, monkeypatch, address, key):
    sent = []

    def keep(_adapter, request, **_):
        """Stands in for the network, so that nothing leaves this machine."""
        sent.append(json.loads(request.body))
        response = requests.Response()
        response.status_code, response._content, response.request = 200, b"ok", request
        return response

    monkeypatch.setattr(requests.adapters.HTTPAdapter, "send", keep)
    monkeypatch.setenv("SCORER_NOTIFY_URLS", address)
    finish(alerts=["<!channel>"])
    [body] = sent
    assert "has shifted" in str(body[key]) and "<!channel" not in str(body) and "run_id" not in body
    assert ("AdaptiveCard" in str(body)) == ("azure" in address)


def test_the_command_sends_a_trial_notice(webhook, cli):
    cli.ok("notify")
    webhook.answer = 500
    assert cli("notify").exit_code == 1
    assert [notice["event"] for notice in webhook.notices] == ["trial", "trial"]
