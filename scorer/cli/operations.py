"""Commands that keep the service running: worker and cluster."""

from typing import Annotated

import typer

from scorer.cli.options import ConfigPath, read_config
from scorer.store.cluster import private_cluster
from scorer.terminal import say

commands = typer.Typer()
cluster = typer.Typer(
    no_args_is_help=True, help="The private Postgres cluster, used when SCORER_DATABASE_URL is not set."
)
commands.add_typer(cluster, name="cluster")


@commands.command()
def worker(config: ConfigPath = None) -> None:
    """Run the nightly job on a schedule, until stopped.

    The schedule is `schedule` and `time_zone` under [worker] in the config: by default, 02:00 UTC.
    If the last scheduled run was missed, it starts at once.
    """
    from scorer.worker.scheduler import Worker

    Worker(lambda: read_config(config)).serve()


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
