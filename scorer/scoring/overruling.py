"""An operator overrules the gate: promoting, rolling back and pinning. Each takes effect at the next run."""

from scorer.config import Config
from scorer.errors import ScorerError
from scorer.store import versions
from scorer.store.connection import Connection
from scorer.store.lock import run_lock
from scorer.store.versions import Version, find_version, read_versions


def promote(connection: Connection, config: Config, model_version: int) -> Version:
    """Makes a version the champion. Raises a ScorerError if it is not eligible."""
    with run_lock(connection):
        version = find_version(connection, model_version)
        _make_champion(connection, config, version, "an operator promoted it")
    return version


def roll_back(connection: Connection, config: Config, target: str, checkpoint: str | None) -> Version:
    """Goes back to the last champion that is older than this one and still eligible."""
    with run_lock(connection):
        champion = _champion(connection, target, checkpoint)
        history = read_versions(connection, champion.checkpoint, target)
        for version in history:
            was_champion = version.promoted_at and version.model_version < champion.model_version
            if was_champion and not version.why_ineligible(history[0].signature, config.model.families):
                _make_champion(connection, config, version, "an operator rolled back to it")
                return version
    raise ScorerError(f"There is no earlier champion for {champion.checkpoint} that is still eligible.")


def pin(
    connection: Connection, config: Config, model_version: int | None, target: str, checkpoint: str | None
) -> Version:
    """Makes a version the champion, and keeps it so for as long as it is eligible."""
    with run_lock(connection):
        version = (
            find_version(connection, model_version)
            if model_version
            else _champion(connection, target, checkpoint)
        )
        _make_champion(connection, config, version, "an operator pinned it")
        _set_pinned(connection, version, True)
    return version


def unpin(
    connection: Connection, model_version: int | None, target: str, checkpoint: str | None
) -> list[Version]:
    """Unpins one version, or with no number all of a target's. Returns those that were pinned."""
    with run_lock(connection):
        pinned = [
            version
            for version in read_versions(connection, checkpoint, None if model_version else target)
            if version.pinned and model_version in (None, version.model_version)
        ]
        if not pinned:
            raise ScorerError("No such model version is pinned.")
        for version in pinned:
            _set_pinned(connection, version, False)
    return pinned


def _champion(connection: Connection, target: str, checkpoint: str | None) -> Version:
    """Where no checkpoint is named, the one champion that the published run used."""
    champions = [each for each in read_versions(connection, checkpoint, target) if each.status == "champion"]
    if len(champions) > 1:
        in_use = versions.checkpoints_in_use(connection, target)
        champions = [version for version in champions if version.checkpoint in in_use] or champions
    if not champions:
        raise ScorerError(f"There is no champion{f' for {checkpoint}' if checkpoint else ''}.")
    if len(champions) > 1:
        raise ScorerError(
            f"Say which with --checkpoint: {', '.join(version.checkpoint for version in champions)}."
        )
    return champions[0]


def _make_champion(connection: Connection, config: Config, version: Version, reason: str) -> None:
    newest = read_versions(connection, version.checkpoint, version.target)[0]
    if why := version.why_ineligible(newest.signature, config.model.families):
        raise ScorerError(f"Model version {version.model_version} cannot be the champion: {why}.")
    if version.status != "champion":
        versions.crown(connection, version.target, version.checkpoint, version.model_version)
        versions.record_decision(connection, None, version.model_version, "promoted", reason)


def _set_pinned(connection: Connection, version: Version, pinned: bool) -> None:
    versions.set_pinned(connection, version.model_version, pinned)
    decision = "pinned" if pinned else "unpinned"
    versions.record_decision(connection, None, version.model_version, decision, f"an operator {decision} it")
