"""The weekly mail to each adviser. It holds counts and a link, and no student's data."""

import os
import smtplib
import ssl
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime
from email.message import EmailMessage
from email.utils import formatdate, make_msgid, parseaddr
from urllib.parse import unquote, urlsplit

from psycopg.rows import dict_row

from scorer.advising.people import everybody
from scorer.advising.queries import Row
from scorer.config import Config
from scorer.config.schedule import Digest, Schedule
from scorer.errors import ScorerError
from scorer.store.connection import Connection
from scorer.store.queries import query

SMTP_VARIABLE = "SCORER_SMTP_URL"
PORTS = {"smtp": 25, "smtps": 465}
TIMEOUT_SECONDS = 30
KINDS_DUE = {
    "follow_ups": "Follow-up due",
    "risen": "Risk has risen sharply",
    "new": "New since you last looked",
    "not_reached": "Not yet reached",
}


@dataclass
class Mailing:
    """What became of one week's mails, by login."""

    sent: list[str] = field(default_factory=list)
    sent_before: list[str] = field(default_factory=list)
    no_address: list[str] = field(default_factory=list)
    # With the server's answer. These are still owed.
    refused: dict[str, str] = field(default_factory=dict)

    def problems(self) -> list[str]:
        lines = [f"The mail to {login} was not sent: {answer}" for login, answer in self.refused.items()]
        if self.no_address:
            lines.append(
                f"Advisers with no mail address: {len(self.no_address)}, such as {self.no_address[0]}. "
                "Use `scorer users change LOGIN --email ADDRESS` or `scorer grants --domain DOMAIN`."
            )
        return lines


def digest_settings(config: Config) -> Digest:
    if not config.digest:
        raise ScorerError(
            'The config has no [digest] section. Add one with sender = "advising@example.edu" and '
            'link = "https://risk.example.edu".'
        )
    return config.digest


def write_mails(connection: Connection, config: Config) -> dict[str, EmailMessage]:
    """Each mail by login, for everybody who has a caseload and may see it. "To" is missing where unknown."""
    settings, cursor = digest_settings(config), connection.cursor(row_factory=dict_row)
    [status] = cursor.execute(query("digest.status")).fetchall()
    if status["as_of"] is None:
        raise ScorerError("No run has been published yet, so there is nothing to tell advisers.")
    progress = {row["adviser"]: row for row in cursor.execute(query("digest.counts"))}
    return {
        person.login: write_mail(settings, person.address, progress.get(person.login, {}), status)
        for person in everybody(connection)
        if person.students and person.state == "active" and person.role != "bi"
    }


def write_mail(settings: Digest, address: str | None, counts: Row, status: Row) -> EmailMessage:
    due, listed, day = counts.get("due", 0), counts.get("listed", 0), status["as_of"]
    headline = f"{due} student{'s' * (due != 1)} to contact" if due else "No students to contact"
    paragraphs = [
        status["simulated"] and "These students are simulated.",
        status["warning"],
        f"{headline} this week.",
        "\n".join(f"  {words}: {counts[kind]}" for kind, words in KINDS_DUE.items() if counts.get(kind)),
        listed and f"Your students on the list: {listed}. Reached so far: {counts['reached']}.",
        f"Sign in to see your students:\n{settings.link}",
        f"The list is from {day.day} {day:%B %Y}.",
    ]
    mail = EmailMessage()
    mail["From"], mail["Subject"] = settings.sender, f"{headline} this week"
    if address:
        mail["To"] = address
    mail["Date"] = formatdate()
    mail["Message-ID"] = make_msgid(domain=parseaddr(settings.sender)[1].rpartition("@")[2])
    # Keeps out-of-office replies away.
    mail["Auto-Submitted"] = "auto-generated"
    mail.set_content("\n\n".join(filter(None, paragraphs)))
    return mail


def send_digests(connection: Connection, config: Config) -> Mailing:
    """Sends the mails that have not gone since the last scheduled time.

    Each is marked before it is sent, and unmarked only if the server says no, so none can go twice.
    """
    due = Schedule(digest_settings(config).schedule, config.worker.time_zone).latest(datetime.now(UTC))
    mailed = {login for (login,) in connection.execute(query("digest.mailed"), {"due": due})}
    mailing = Mailing()
    for login, mail in write_mails(connection, config).items():
        if login in mailed:
            mailing.sent_before.append(login)
        elif "To" not in mail:
            mailing.no_address.append(login)
        else:
            # A connection for each, since servers limit the mails in one and hang up after a refusal.
            with mail_server() as server:
                send_once(connection, server, mail, {"login": login, "due": due}, mailing)
    return mailing


def send_once(
    connection: Connection, server: smtplib.SMTP, mail: EmailMessage, claim: Row, mailing: Mailing
) -> None:
    login = claim["login"]
    if not connection.execute(query("digest.claim"), claim).rowcount:
        mailing.sent_before.append(login)
        return
    try:
        server.send_message(mail)
    except (
        smtplib.SMTPResponseException,
        smtplib.SMTPRecipientsRefused,
        smtplib.SMTPNotSupportedError,
    ) as no:
        connection.execute(query("digest.release"), claim)
        mailing.refused[login] = server_answer(no)
    except OSError as error:
        raise ScorerError(
            f"The mail server was lost ({error}). The mail to {login} may have gone, and is not sent again."
        ) from None
    else:
        mailing.sent.append(login)


def server_answer(error: OSError) -> str:
    if isinstance(error, smtplib.SMTPRecipientsRefused):
        error = smtplib.SMTPResponseException(*next(iter(error.recipients.values())))
    if isinstance(error, smtplib.SMTPResponseException) and isinstance(error.smtp_error, bytes):
        return f"{error.smtp_code} {error.smtp_error.decode(errors='replace')}"
    return str(error)


@contextmanager
def mail_server() -> Iterator[smtplib.SMTP]:
    """A connection to SCORER_SMTP_URL. It uses TLS where offered, and never sends a password without."""
    try:
        url = urlsplit(os.environ.get(SMTP_VARIABLE, ""))
        host, port = url.hostname, url.port or PORTS[url.scheme]
    except (KeyError, ValueError):
        host = None
    if not host or url.scheme not in PORTS or url.path.strip("/"):
        raise ScorerError(
            f"Set {SMTP_VARIABLE} to the mail server, as smtp://user:password@mail.example.edu:587, "
            "with any @, / or % in the user and password percent-encoded."
        )
    tls = ssl.create_default_context()
    try:
        server = (
            smtplib.SMTP_SSL(host, port, timeout=TIMEOUT_SECONDS, context=tls)
            if url.scheme == "smtps"
            else smtplib.SMTP(host, port, timeout=TIMEOUT_SECONDS)
        )
        with closing(server):
            server.ehlo_or_helo_if_needed()
            # A relay on this machine seldom has a certificate that can be checked.
            offered = server.has_extn("starttls") and host not in ("localhost", "127.0.0.1", "::1")
            if url.scheme == "smtp" and (url.username or offered):
                server.starttls(context=tls)
            if url.username:
                server.login(unquote(url.username), unquote(url.password or ""))
            yield server
            with suppress(OSError):
                server.quit()
    except OSError as error:
        raise ScorerError(f"Cannot use the mail server in {SMTP_VARIABLE}: {server_answer(error)}") from None
