"""Commands that keep the service running: worker, digest, notify and cluster."""

from typing import Annotated

import typer

from scorer.cli.options import ConfigPath, UnusedConfig, read_config
from scorer.errors import ScorerError
from scorer.store.cluster import private_cluster
from scorer.store.connection import open_database
from scorer.terminal import say

commands = typer.Typer()
cluster = typer.Typer(
    no_args_is_help=True, help="The private Postgres cluster, used when SCORER_DATABASE_URL is not set."
)
commands.add_typer(cluster, name="cluster")


@commands.command()
def worker(config: ConfigPath = None) -> None:
    """Run the nightly job and the weekly mail on their schedules, until stopped.

    The schedule is `schedule` and `time_zone` under [worker] in the config: by default, 02:00 UTC.
    If the last scheduled run was missed, it starts at once.
    """
    from scorer.worker.scheduler import Worker

    Worker(lambda: read_config(config)).serve()


@commands.command()
def digest(
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Print the mails, and send none.")] = False,
    config: ConfigPath = None,
) -> None:
    """Send each adviser this week's mail, unless they have had it.

    It needs a [digest] section in the config, and the mail server in SCORER_SMTP_URL.
    """
    from scorer.advising.digest import send_digests, write_mails

    settings = read_config(config)
    with open_database() as connection:
        if dry_run:
            mails = write_mails(connection, settings)
            for login, mail in mails.items():
                say(f"To: {mail['To'] or f'{login}, who has no address'}\nSubject: {mail['Subject']}\n")
                say(mail.get_content())
            say(f"Mails written: {len(mails)}. None was sent.")
            return
        mailing = send_digests(connection, settings)
    say(f"Mails sent: {len(mailing.sent)}. Already sent this week: {len(mailing.sent_before)}.")
    if problems := mailing.problems():
        raise ScorerError("\n".join(problems))
    if not (mailing.sent or mailing.sent_before):
        say("No adviser has both students and a role. See `scorer users`.")


@commands.command()
def notify(_config: UnusedConfig = None) -> None:
    """Send a trial notice to SCORER_NOTIFY_URLS and SCORER_WEBHOOK_URL."""
    from scorer.monitoring import notices

    if not notices.has_channels():
        raise ScorerError(f"Set {notices.CHANNELS_VARIABLE} or {notices.WEBHOOK_VARIABLE} first.")
    if not notices.send({"event": "trial", "text": "Notices of failures and alerts will come here."}):
        raise ScorerError("The notice did not reach every address.")
    say("The notice was sent.")


@cluster.command()
def start(
    port: Annotated[
        int | None,
        typer.Option(
            min=0,
            max=65535,
            help="Also listen on this port of 127.0.0.1, for BI tools, from now on. 0 closes the port.",
        ),
    ] = None,
) -> None:
    """Start the cluster. Other commands do so when they need it."""
    server = private_cluster()
    server.start()
    if port is not None:
        server.listen(port or None)
    say(f"The private cluster in {server.folder} is running.")
    if open_port := server.tcp_port():
        say(f"Logins that have a password can connect to 127.0.0.1:{open_port}.")


@cluster.command()
def stop() -> None:
    """Stop the cluster. Its data stays."""
    server = private_cluster()
    server.stop()
    say(f"The private cluster in {server.folder} is not running.")


@cluster.command()
def url(
    database: Annotated[str, typer.Argument(help="A demo has a database of its own.")] = "scorer",
) -> None:
    """Print the owner's URL, for psql, pg_dump or SCORER_DATABASE_URL. A missing database is created."""
    print(private_cluster().database_url(database))
