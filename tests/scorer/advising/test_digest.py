"""`scorer digest`, against a real mail server."""

import re
from concurrent.futures import ThreadPoolExecutor

import pytest
from aiosmtpd.smtp import AuthResult

from scorer.advising.digest import send_digests
from scorer.config import load_config
from scorer.store.connection import connect

CONFIG = """
[target]
kind = "persistence"
[columns]
credits = { record = "enrolments", kind = "number", branch = "academic" }
[digest]
sender = "Apoio à Vida Académica <advising@example.edu>"
link = "https://risk.example.edu"
"""


@pytest.fixture
def campus(campus):
    (campus.cli.folder / "scorer.toml").write_text(CONFIG, "utf-8")
    for name in ("ana", "bo"):
        campus.add(name, "adviser", "--email", f"{name}@example.edu")
    return campus


def recipients(mailbox):
    return [mail["To"].partition("@")[0] for mail in mailbox.mails]


def test_each_adviser_gets_their_counts_once_a_week(campus, mail_server):
    campus.add("rita", "registrar", "--email", "rita@example.edu")
    campus.query("INSERT INTO scorer.outreach (student_id, channel) VALUES ('0000001', 'phone')")
    assert "Subject: 9 students to contact" in campus.cli.ok("digest", "--dry-run")
    assert "Mails sent: 2" in campus.cli.ok("digest")
    assert "Mails sent: 0. Already sent this week: 2" in campus.cli.ok("digest")
    assert recipients(mail_server) == ["ana", "bo"]
    ana, bo = mail_server.mails
    assert ana["Subject"].startswith("9 students") and bo["Subject"].startswith("10 students")
    assert "on the list: 10. Reached so far: 1." in ana.get_content()
    assert "https://risk.example.edu" in ana.get_content() and "Académica" in ana["From"]
    assert not re.search(r"0000\d{3}|Nº|Programme", ana.get_content() + bo.get_content())

    campus.query("UPDATE scorer.people SET mailed_at = mailed_at - interval '7 days'")
    campus.cli.ok("users", "remove", campus.login("bo"))
    campus.query("UPDATE scorer.runs SET started_at = now() - interval '9 days', fresh_for = '1 day'")
    campus.cli.ok("digest")
    assert recipients(mail_server) == ["ana", "bo", "ana"]
    assert "an update is overdue" in mail_server.mails[-1].get_content()


def test_several_senders_at_once_send_each_mail_once(campus, mail_server):
    config = load_config(campus.cli.folder / "scorer.toml")

    def send(_):
        with connect(campus.url) as connection:
            return send_digests(connection, config).sent

    with ThreadPoolExecutor(4) as threads:
        assert sum(map(len, threads.map(send, range(4)))) == 2
    assert sorted(recipients(mail_server)) == ["ana", "bo"]


def test_a_mail_that_did_not_go_stays_owed_and_holds_up_no_other(campus, mailbox):
    assert "Cannot use the mail server" in campus.cli("digest").stderr
    with mailbox.open():
        mailbox.unknown = {"ana@example.edu"}
        refused = campus.cli("digest")
        assert refused.exit_code == 1 and "550 No such mailbox" in refused.stderr
        campus.cli.ok("users", "change", campus.login("ana"), "--email", "")
        assert f"no mail address: 1, such as {campus.login('ana')}" in campus.cli("digest").stderr
        campus.cli.ok("users", "change", campus.login("ana"), "--email", "ana.b@example.edu")
        campus.cli.ok("digest")
    assert recipients(mailbox) == ["bo", "ana.b"]


def test_a_mail_that_may_have_gone_is_not_sent_again(campus, mail_server):
    mail_server.hangs_up = True
    assert "may have gone" in campus.cli("digest").stderr
    mail_server.hangs_up = False
    campus.cli.ok("digest")
    assert recipients(mail_server) == ["ana", "bo"]


@pytest.mark.filterwarnings("ignore:.*(login_data|Requiring AUTH)")
def test_a_password_goes_over_tls_alone(campus, mailbox, tls, monkeypatch):
    logins = []

    def accept(server, session, envelope, mechanism, given):
        logins.append((given.login, given.password))
        return AuthResult(success=True)

    monkeypatch.setenv("SCORER_SMTP_URL", f"smtp://me%40example.edu:se%2Fcret@127.0.0.1:{mailbox.port}")
    with mailbox.open(authenticator=accept, auth_require_tls=False):
        refused = campus.cli("digest").stderr
    assert "STARTTLS" in refused and "cret" not in refused and not logins
    with mailbox.open(authenticator=accept, tls_context=tls):
        campus.cli.ok("digest")
    assert set(logins) == {(b"me@example.edu", b"se/cret")} and len(mailbox.mails) == 2


def test_missing_settings_are_named(campus, monkeypatch):
    for address in ("", "127.0.0.1", "smtp://me:se/cret@127.0.0.1"):
        monkeypatch.setenv("SCORER_SMTP_URL", address)
        assert "Set SCORER_SMTP_URL" in campus.cli("digest").stderr
    for old, new, named in (("https://", "", "digest.link"), ("@", " at ", "digest.sender")):
        (campus.cli.folder / "scorer.toml").write_text(CONFIG.replace(old, new), "utf-8")
        assert named in campus.cli("digest").stderr
    (campus.cli.folder / "scorer.toml").write_text(CONFIG.partition("[digest]")[0])
    assert "no [digest] section" in campus.cli("digest").stderr
