"""The nightly run: load, examples, train, gate, score, monitor, publish."""

from datetime import date

from scorer.advising.summaries import write_summaries
from scorer.config import Config
from scorer.examples import build_cohorts, read_records
from scorer.loading.sources import refresh_sources
from scorer.monitoring.feed import check_feed
from scorer.monitoring.incomplete_terms import find_incomplete_terms
from scorer.monitoring.nightly import monitor
from scorer.nightly.champions import choose_champions
from scorer.nightly.ledger import RunSummary, publishing_run
from scorer.nightly.listing import write_list, write_unscored
from scorer.nightly.scoring import score_students
from scorer.operations.pruning import prune
from scorer.parallel import executor
from scorer.terminal import step


def nightly_run(
    url: str, config: Config, as_of: date | None = None, retrain: bool = False, accept_change: bool = False
) -> RunSummary:
    """All that it writes through `run.connection` is published together at the end, or not at all."""
    with publishing_run(url, config, as_of) as run, executor(config) as cluster:
        refresh_sources(run.aside, config)
        with step("Reading the records"):
            run.note_reading()
            cohorts = build_cohorts(read_records(run.aside, config), config, as_of)
        withheld, alerts = find_incomplete_terms(cohorts)
        cohorts = cohorts.withholding(withheld)
        run.alert(alerts)
        run.note_cohorts(cohorts)
        run.alert(check_feed(run.connection, cohorts, accept_change))

        champions = choose_champions(run, cohorts, retrain, cluster)
        scored = score_students(run, cohorts, champions, cluster)
        write_unscored(run, cohorts, champions)
        listed = write_list(run, scored)
        write_summaries(run.connection, run.run_id)
        with step("Checking drift and fairness"):
            monitor(run.connection, run.run_id, cohorts, scored, listed)
        prune(run.connection, config)
    return run.summary
