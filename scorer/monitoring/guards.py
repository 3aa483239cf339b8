"""Tonight's guards: asks their questions in order, and decides which stops an operator has accepted."""

from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace

import pandas as pd

from scorer.errors import ScorerError
from scorer.findings import Finding, Stopped
from scorer.monitoring.broken import effect_in_words, find_broken_columns, list_share
from scorer.monitoring.settled import Overnight
from scorer.monitoring.sources import digests, stopped_sources
from scorer.records.snapshot import Records
from scorer.scoring.champions import Champion, reigning_risks
from scorer.store import memory
from scorer.store.memory import Accepted
from scorer.store.runs import Run
from scorer.store.scores import read_held
from scorer.targets import Target
from scorer.wording import listed

ACCEPT = "If the change is real, run `scorer run --accept-change`."
# An accepted change may grow by this much, and by a few students, before it is news again.
GROWTH, FEW = 1.25, 5
# Accepting these would publish a wrong list. Each has a setting instead.
NEVER_ACCEPTED = frozenset({"no_awards"})


@dataclass
class Acceptance:
    """Which stops may pass. `accepting` lets through those that were `shown`, or any if none was."""

    accepted: Accepted
    accepting: bool = False
    shown: Collection[str] = ()
    # The accepted changes that tonight still has.
    standing: Accepted = field(default_factory=dict)

    @property
    def column_keys(self) -> list[str]:
        """The keys of the columns' oddities that have been accepted."""
        return [key for kind, key in self.accepted if kind == "column"]

    def review(self, findings: Iterable[Finding]) -> list[Finding]:
        """The findings, with each accepted stop as a note. Raises `Stopped` with the other stops."""
        reviewed = [self._decide(each) if each.level == "stop" else each for each in findings]
        stops = [each for each in reviewed if each.level == "stop"]
        if stops and not any(each.kind.endswith("_awards") for each in stops):
            stops[-1] = replace(stops[-1], advice=f"{stops[-1].advice} {ACCEPT}".strip())
        if stops:
            raise Stopped(stops)
        return reviewed

    def _decide(self, stop: Finding) -> Finding:
        parts = {(stop.kind, key): students for key, students in stop.parts.items()}
        known = {part: self.accepted[part] for part in parts if part in self.accepted}
        if parts and all(part in known and parts[part] <= GROWTH * known[part] + FEW for part in parts):
            self.standing |= known
            return replace(stop, level="note", message=f"Accepted earlier: {stop.message}", advice="")
        # One change may stop the night at two guards, which then name the same term or column.
        subjects = {name for subject in self.shown for name in subject.split(", ")}
        was_shown = not self.shown or set(stop.subject.split(", ")) <= subjects
        if self.accepting and was_shown and stop.kind not in NEVER_ACCEPTED:
            self.standing |= parts
            return replace(stop, level="note", message=f"Accepted: {stop.message}", advice="")
        return stop


class Guards:
    """The guards of one run. Each check reports what it finds, and raises `Stopped` to hold the night.

    They write in the run's transaction, so a night that fails has accepted and remembered nothing.
    """

    def __init__(self, run: Run, records: Records, main: Target, accept_change: bool) -> None:
        connection = run.connection
        self.run, self.records, self.main = run, records, main
        self.overnight = Overnight(records, main, memory.read_memory(connection), digests(records))
        self.acceptance = Acceptance(
            memory.read_accepted(connection), accept_change, memory.read_shown_stops(connection)
        )
        self.reported: set[tuple[str, str]] = set()

    def check_records(self, target: Target) -> None:
        """Before any training: have settled facts changed, and are the labels sound?"""
        findings = list(target.findings)
        if target is self.main:
            changes = [self._with_effect(each) for each in self.overnight.changes()]
            # What changed overnight is the cause of whatever else has gone wrong.
            self._report(target, [*changes, *self._unloaded_columns()])
            history = memory.note_digests(self.run.connection, self.run.run_id, self.overnight.digests)
            findings += stopped_sources(history, target.config.sources)
        self._report(target, findings)

    def check_inputs(self, target: Target, champions: Mapping[str, Champion]) -> None:
        """Before any scoring: do tonight's students look like those that the champions learnt from?"""
        kept_out = [finding for champion in champions.values() for finding in champion.findings]
        findings = self.overnight.newly_kept_out(kept_out) if target is self.main else []
        for checkpoint, champion in champions.items():
            examples, updated = target.current[checkpoint], self.overnight.updated
            findings += find_broken_columns(target, champion, examples, self.acceptance.column_keys, updated)
        self._report(target, [*findings, *kept_out])

    def remember(self, champions: Mapping[str, Champion]) -> None:
        """Stores what the next run's guards compare with. `champions` are the main target's."""
        memory.write_accepted(self.run.connection, self.acceptance.standing)
        tonight = self.overnight.remember({name: each.kept_out for name, each in champions.items()})
        if tonight is not self.overnight.memory:
            memory.write_memory(self.run.connection, tonight, self.overnight.memory)

    @property
    def named_columns(self) -> set[str]:
        """The columns that have a finding, and so need no note of their drift."""
        return {name for kind, subject in self.reported if kind == "column" for name in subject.split(", ")}

    def _report(self, target: Target, findings: Iterable[Finding]) -> None:
        """What several targets or checkpoints find is told once."""
        for finding in self.acceptance.review(findings):
            if (finding.kind, finding.subject) not in self.reported:
                self.reported.add((finding.kind, finding.subject))
                self.run.report([finding], target.name)

    def _unloaded_columns(self) -> Iterator[Finding]:
        """Inputs that no stored row has. One that is not new to the config may be truly blank."""
        config, last = self.main.config, self.overnight.memory
        tables = {**self.records.student_values, **self.records.enrolment_values}
        wanted = {name for checkpoint in self.main.current for name in config.inputs(checkpoint)}
        empty = [
            name
            for name in tables
            if name in wanted and not config.columns[name].optional and tables[name].isna().all()
        ]
        if not empty:
            return
        strays = sorted(set(memory.stored_columns(self.run.connection)) - set(config.columns))
        new = [name for name in empty if (name not in last.facts["kinds"] if last else strays)]
        message = (
            f"No stored row has the {listed('column', [repr(name) for name in new or empty])} of the config."
        )
        if new and strays:
            message += f" It lacks their {listed('column', [repr(name) for name in strays])}."
        advice = "Load the records again, or correct the config."
        yield Finding("not_loaded", ", ".join(new or empty), message, "stop" if new else "act", advice)

    def _with_effect(self, change: Finding) -> Finding:
        """Scores tonight's records with the last run's champions, where that run scored the same term."""
        held = read_held(self.run.connection, self.main.name)["risk"]
        if len(held) and self.overnight.memory and self.overnight.memory.facts["term"] == self.main.term_code:
            with suppress(ScorerError):
                risks: pd.Series = reigning_risks(self.run.connection, self.main)
                places = max(1, round(list_share(self.main.config, len(held)) * len(held)))
                replaced = 1 - held.nlargest(places).index.isin(risks.nlargest(places).index).mean()
                effect = effect_in_words(replaced, places, risks.mean() - held.mean())
                return replace(change, message=f"{change.message} {effect}")
        return change
