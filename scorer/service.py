"""The Python API, which the command line calls too. Heavy libraries are imported on first use."""

from __future__ import annotations

import os
from collections.abc import Mapping
from datetime import date, datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any

from scorer.errors import ScorerError

if TYPE_CHECKING:
    import pandas as pd

    from scorer.config import Config
    from scorer.monitoring.impact import Impact
    from scorer.records.drafting import Draft
    from scorer.records.loading import LoadReport
    from scorer.records.loading.merging import MergeReport
    from scorer.store.runs import RunSummary

CONFIG_VARIABLE = "SCORER_CONFIG"
DEFAULT_CONFIG = Path("scorer.toml")


class Service:
    """One college's database and config. A fault that the user can mend raises `ScorerError`.

    `database_url` defaults to SCORER_DATABASE_URL, and else to a private Postgres cluster, which is started
    when it is needed. `config` is a TOML file's path, its settings as a dict, or a `Config`. It defaults to
    SCORER_CONFIG, else ./scorer.toml, else the config of the demo that the database holds.
    """

    def __init__(
        self,
        database_url: str | None = None,
        config: Config | Mapping[str, Any] | str | os.PathLike[str] | None = None,
    ) -> None:
        self._url, self._config = database_url, config

    @property
    def database_url(self) -> str:
        """The URL of the database."""
        from scorer.store.connection import database_url

        return database_url(self._url)

    @property
    def config(self) -> Config:
        """The checked settings. A file is read anew each time, so an edit takes effect at once."""
        from scorer.config import Config, load_config, parse_config
        from scorer.store.demo import stored_demo_config

        given = os.environ.get(CONFIG_VARIABLE) or None if self._config is None else self._config
        if isinstance(given, Config):
            return given
        if isinstance(given, Mapping):
            return parse_config(dict(given))
        if given is None and not DEFAULT_CONFIG.exists() and (settings := stored_demo_config(self._url)):
            return parse_config(settings, "the demo's config")
        return load_config(Path(given or DEFAULT_CONFIG))

    def init(
        self,
        file: pd.DataFrame | str | os.PathLike[str] | None = None,
        *,
        force: bool = False,
        **options: Any,
    ) -> Draft | None:
        """Writes the config from a preset, or from a draft of DataFrames or files, which it returns.

        The options are the command's, such as `student_id`, `outcome` and `at_risk`. They are listed in
        `scorer.records.drafting.Request`. `force` overwrites a different config.
        """
        from scorer.records.drafting import Request, write_config

        path = self._config or os.environ.get(CONFIG_VARIABLE) or DEFAULT_CONFIG
        if not isinstance(path, str | os.PathLike):
            raise ScorerError(
                "This service was given its settings. To draft them, give it a path as `config`."
            )
        return write_config(Path(path), Request(file, **options), force)

    def migrate(self) -> None:
        """Creates or upgrades the schema, all or nothing."""
        from scorer.store.migrate import migrate

        migrate(self.database_url)

    def load(
        self,
        kind: str,
        records: pd.DataFrame | str | os.PathLike[str],
        *,
        replace: bool = False,
        dry_run: bool = False,
        **options: Any,
    ) -> LoadReport:
        """Adds or updates one kind of record from a DataFrame or a file, all or nothing.

        `replace` also removes the stored rows that the records no longer have. `dry_run` checks and counts,
        and writes nothing. Where the students' ids look like stored ones in a new form, `carry_ids=True`
        moves the students over to them, and `new_students=True` takes them for other people.
        """
        from scorer.records.loading import load_records
        from scorer.store.connection import open_database

        config = self.config
        with open_database(self.database_url) as connection:
            return load_records(
                connection, config, kind, records, replace=replace, dry_run=dry_run, **options
            )

    def load_sources(
        self, *, dry_run: bool = False, carry_ids: bool = False, new_students: bool = False
    ) -> list[LoadReport]:
        """Refreshes the records from the config's sources, as each run does. The options are `load`'s."""
        from scorer.progress import step
        from scorer.records.loading.sources import load_sources
        from scorer.store.connection import open_database
        from scorer.store.lock import run_lock

        config, url = self.config, self.database_url
        with (
            open_database(url) as lock,
            run_lock(lock),
            open_database(url) as connection,
            step("Loading the sources"),
        ):
            return load_sources(connection, config, dry_run, carry_ids, new_students)

    def merge(
        self, old: pd.DataFrame | str | os.PathLike[str], new: str | None = None, *, dry_run: bool = False
    ) -> MergeReport:
        """Joins the id `old` to `new`, with its records, contacts and history. Later loads follow it.

        With no `new`, `old` is a DataFrame or a file with the columns old_id and new_id.
        """
        from scorer.records.loading.merging import merge_ids
        from scorer.store.connection import open_database

        has_config = self._config or os.environ.get(CONFIG_VARIABLE) or DEFAULT_CONFIG.exists()
        with open_database(self.database_url) as connection:
            return merge_ids(connection, self.config if has_config else None, old, new, dry_run)

    def run(
        self,
        as_of: date | str | None = None,
        *,
        family: str | None = None,
        retrain: bool = False,
        accept_change: bool = False,
    ) -> RunSummary:
        """Runs the nightly job once. It publishes all of its work or none.

        `as_of` replays a past day, given as a date or as YYYY-MM-DD. `family` stands in for the config's.
        `retrain` trains even if nothing has changed. `accept_change` accepts what stopped the last run.
        """
        from scorer.nightly import nightly_run

        config = self.config.with_family(family) if family else self.config
        return nightly_run(self.database_url, config, _day(as_of), retrain, accept_change)

    def view(self, name: str) -> pd.DataFrame:
        """One of the views in `student_risk`, with the rows that the database's login may read."""
        from scorer.store.connection import open_as_reader
        from scorer.store.views import read_view

        with open_as_reader(self.database_url) as connection:
            return read_view(connection, name)

    def forecast(self, target: str = "main") -> pd.DataFrame:
        """How many current students will have a target's at-risk outcome: its rows of the view `forecast`.

        The first row is the whole college. `low` and `high` bound a 90% interval.
        """
        rows = self.view("forecast")
        if len(rows) and target not in (known := sorted(set(rows["target"]))):
            raise ScorerError(
                f"There is no forecast for a target {target!r}. Choose from: {', '.join(known)}."
            )
        rows = rows[rows["target"] == target]
        return rows.sort_values(["programme", "entry_term"], na_position="first", ignore_index=True)

    def impact(self) -> Impact:
        """Whether the students whom staff tried to reach stayed more often, by today's records."""
        from scorer.monitoring.contacted import current_impact
        from scorer.store.connection import open_database

        config = self.config
        with open_database(self.database_url) as connection:
            return current_impact(connection, config)[0]


def _day(as_of: date | str | None) -> date | None:
    try:
        day = date.fromisoformat(as_of) if isinstance(as_of, str) else as_of
    except ValueError:
        raise ScorerError(f"as_of {as_of!r} is not a date. Write it as YYYY-MM-DD.") from None
    return day.date() if isinstance(day, datetime) else day
