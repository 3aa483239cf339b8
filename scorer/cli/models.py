"""The models command."""

from pathlib import Path
from typing import Annotated

import typer

from scorer.cli.options import ConfigPath, TargetName, UnusedConfig, hand_down, read_config
from scorer.store.connection import open_database
from scorer.terminal import print_table, say

commands = typer.Typer()
models = typer.Typer(rich_markup_mode=None)
commands.add_typer(models, name="models")

VersionNumber = Annotated[int, typer.Argument(metavar="VERSION")]
OptionalVersion = Annotated[
    int | None, typer.Argument(metavar="[VERSION]", help="The default is the champion.")
]
CheckpointName = Annotated[str | None, typer.Option(help="Needed where several are in use.")]
Page = Annotated[Path, typer.Option("--output", "-o", help="The page to write.")]


def figure(value: float | None) -> str:
    return "" if value is None else f"{value:.4f}"


@models.callback(invoke_without_command=True)
def start(context: typer.Context, config: ConfigPath = None) -> None:
    """List, promote, roll back and pin model versions, or write a model card."""
    hand_down(config)
    if context.invoked_subcommand is None:
        list_versions()


@models.command("list")
def list_versions(_config: UnusedConfig = None) -> None:
    """List the versions with their out-of-fold figures, newest first."""
    from scorer.store.versions import read_versions

    with open_database() as connection:
        versions = read_versions(connection, target=None)
    if not versions:
        say("No model has been trained yet. Train one with `scorer run`.")
        return
    numbers = ["Examples", "Log-loss", "AUC", "Base rate's log-loss"]
    rows = [
        [
            *(version.model_version, version.target, version.checkpoint, version.family),
            version.status
            + (", pinned" if version.pinned else "")
            + ("" if version.stored else ", not stored"),
            f"{version.trained_at:%Y-%m-%d %H:%M}",
            f"{version.examples:,}",
            *map(figure, (version.metrics["log_loss"], version.metrics["auc"], version.base_rate_loss)),
        ]
        for version in versions
    ]
    print_table(
        ["Version", "Target", "Checkpoint", "Family", "Status", "Trained", *numbers], rows, right=numbers
    )


@models.command()
def show(model_version: VersionNumber, _config: UnusedConfig = None) -> None:
    """Show a version beside the baselines, and each decision about it."""
    from scorer.store.versions import find_version, read_decisions

    with open_database() as connection:
        version = find_version(connection, model_version)
        decisions = read_decisions(connection, model_version)
    say(f"Version {model_version} ({version.checkpoint}, {version.status}), out of fold:\n")
    shown = {"log_loss": "Log-loss", "auc": "AUC", "precision_top_tenth": "Precision in the top tenth"}
    rivals = {version.family: version.metrics, **version.metrics["baselines"]}
    rows = [[name, *(figure(metrics[key]) for key in shown)] for name, metrics in rivals.items()]
    print_table(["Model", *shown.values()], rows, right=list(shown.values()))
    say()
    against = "{difference:+.4f} ({difference_low:+.4f} to {difference_high:+.4f})"
    print_table(
        ["When", "By", "Decision", "Why", "Log-loss less the champion's (95%)"],
        [
            [f"{when:%Y-%m-%d %H:%M}", *row, against.format(**figures) if "difference" in figures else ""]
            for when, *row, figures in decisions
        ],
    )


@models.command()
def promote(model_version: VersionNumber, config_path: ConfigPath = None) -> None:
    """Make a version the champion."""
    from scorer.scoring import overruling

    with open_database() as connection:
        version = overruling.promote(connection, read_config(config_path), model_version)
    say(f"Version {model_version} is the champion for {version.checkpoint}. The next run scores with it.")


@models.command()
def rollback(
    checkpoint: CheckpointName = None, target: TargetName = "main", config_path: ConfigPath = None
) -> None:
    """Go back to the champion before this one."""
    from scorer.scoring import overruling

    with open_database() as connection:
        version = overruling.roll_back(connection, read_config(config_path), target, checkpoint)
    say(f"Version {version.model_version} is the champion for {version.checkpoint} again.")
    say("The next run scores with it. A later candidate can still replace it, unless you pin it.")


@models.command()
def pin(
    model_version: OptionalVersion = None,
    checkpoint: CheckpointName = None,
    target: TargetName = "main",
    config_path: ConfigPath = None,
) -> None:
    """Keep a version as the champion, whatever the gate finds."""
    from scorer.scoring import overruling

    with open_database() as connection:
        version = overruling.pin(connection, read_config(config_path), model_version, target, checkpoint)
    say(f"Version {version.model_version} is pinned as the champion for {version.checkpoint}.")


@models.command()
def unpin(
    model_version: OptionalVersion = None,
    checkpoint: CheckpointName = None,
    target: TargetName = "main",
    _config: UnusedConfig = None,
) -> None:
    """Let the gate decide again."""
    from scorer.scoring import overruling

    with open_database() as connection:
        for version in overruling.unpin(connection, model_version, target, checkpoint):
            say(f"Version {version.model_version} is no longer pinned.")


@models.command()
def card(
    model_version: Annotated[
        int | None, typer.Argument(metavar="[VERSION]", help="The default is the one that made the list.")
    ] = None,
    output: Page = Path("model-card.html"),
    config_path: ConfigPath = None,
) -> None:
    """Write a version's model card, as one HTML page."""
    from scorer.reports.card import write_card
    from scorer.reports.page import check_output

    check_output(output)
    with open_database() as connection:
        write_card(connection, read_config(config_path), model_version, output)
    say(f"Wrote {output}.")
