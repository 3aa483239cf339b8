"""The nightly run: load, check, train, score, list, monitor and publish."""

from concurrent.futures import Executor
from datetime import date
from functools import partial

from scorer.config import Config
from scorer.config.target import MAIN
from scorer.findings import Finding
from scorer.monitoring.contacted import write_impact
from scorer.monitoring.guards import Guards
from scorer.monitoring.monitor import monitor
from scorer.monitoring.notices import notify
from scorer.progress import log, step
from scorer.records.loading.duplicates import duplicate_findings
from scorer.records.loading.sources import refresh_sources
from scorer.records.snapshot import read_records
from scorer.scoring.champions import choose_champions
from scorer.scoring.listing import cut_list, for_ranking, publish_list
from scorer.scoring.parallel import executor
from scorer.scoring.progress import record_progress
from scorer.scoring.scores import score_students
from scorer.scoring.summaries import publish_summaries
from scorer.store.pruning import prune
from scorer.store.runs import Run, RunSummary, publishing_run, safe_cause
from scorer.store.scores import close_other_targets
from scorer.targets import check_as_of, open_target


def nightly_run(
    url: str, config: Config, as_of: date | None = None, retrain: bool = False, accept_change: bool = False
) -> RunSummary:
    """Runs the job once. It publishes all of its work, or raises a ScorerError and publishes none."""
    check_as_of(config, as_of)
    with publishing_run(url, config, as_of, partial(notify, url, config)) as run, executor(config) as cluster:
        # The sources load in the night's own transaction, so a night that fails changes no record.
        refresh_sources(run.connection, config, reader=run.immediate)
        with step("Reading the records"):
            run.note_reading()
            records = read_records(run.connection if config.sources else run.immediate, config, run.as_of)
        target = open_target(records, config, as_of)
        run.note_term(target.term_code)
        guards = Guards(run, records, target, accept_change)
        guards.check_records(target)

        champions = choose_champions(run, target, retrain, cluster)
        guards.check_inputs(target, champions)
        scored = score_students(run, target, champions, cluster)
        listing = publish_list(run, target, scored)
        run.report(duplicate_findings(run.connection))
        publish_summaries(run, target, scored)
        monitor(run, target, scored, listing.listed, guards.named_columns)
        write_impact(run.connection, run.run_id, target)
        for name in config.targets:
            _score_other_target(run, name, guards, config, as_of, retrain, cluster)
        close_other_targets(run, [MAIN, *config.targets])
        record_progress(run.connection, target)
        guards.remember(champions)
        prune(run.connection, config)

        summary = RunSummary(
            run.run_id,
            run.as_of,
            target.term_code,
            checkpoints=tuple(target.current),
            scored=sum(len(cohort.risk) for cohort in scored),
            changed=sum(cohort.changed for cohort in scored),
            unscored=listing.unscored,
            listed=len(listing.listed),
        )
        run.succeed(summary)
    log.info(
        "Published run %d: %d students scored (%d anew), %d listed, %d unscored",
        *(summary.run_id, summary.scored, summary.changed, summary.listed, summary.unscored),
    )
    return summary


def _score_other_target(
    run: Run,
    name: str,
    guards: Guards,
    config: Config,
    as_of: date | None,
    retrain: bool,
    cluster: Executor | None,
) -> None:
    """If this fails, the target keeps its last scores, which the views mark as old, and the night goes on."""
    try:
        with run.connection.transaction(), step(f"Target {name}"):
            target = open_target(guards.records, config, as_of, name)
            guards.check_records(target)
            champions = choose_champions(run, target, retrain, cluster)
            guards.check_inputs(target, champions)
            scored = score_students(run, target, champions, cluster)
            publish_summaries(run, target, scored)
            # It has no list, so its fairness is that of the list that it would make.
            highest = cut_list(for_ranking(scored), config.list.capacity)["student_id"]
            monitor(run, target, scored, highest, guards.named_columns)
    except Exception as error:
        if run.connection.broken:
            raise
        message = f"Target {name} could not be scored, so its last scores stay in view. {safe_cause(error)}"
        run.report([Finding("target_failed", name, message)], name)
