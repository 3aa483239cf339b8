"""The guards and monitors on MIDFIELD, term by term: `python -m tests.benchmarks.midfield_alerts`."""

from collections import Counter, defaultdict

from scorer.config.presets import preset_config
from scorer.errors import ScorerError
from scorer.monitoring.drift import find_drift
from scorer.monitoring.fairness import audit_errors, fairness_alerts
from scorer.monitoring.feed import check_feed
from scorer.store.connection import connect
from scorer.targets import open_target
from scorer.targets.label_checks import find_incomplete_terms
from scorer.targets.training import find_give_aways
from tests.monitored import audited, midfield_records, score, train_champion
from tests.servers import temporary_databases

# B's records begin in 1988 with first-years alone, so its first decade is no steady college.
FIRST_YEAR = 2000
CONFIG = preset_config("midfield")
# Enough for a model whose drift can be watched, and quick to train.
CONFIG = CONFIG.model_copy(update={"model": CONFIG.model.model_copy(update={"max_examples": 10_000})})


def checkpoint_days(records):
    terms = records.terms[records.terms["required"] & (records.enrolments_per_term > 0)]
    return [day.date() for term in terms.itertuples() for day in (term.starts_on, term.results_on)]


def report_guards(name, records, connection):
    days, stopped = checkpoint_days(records), []
    for day in days:
        try:
            check_feed(connection, open_target(records, CONFIG, day), accept=False)
        except ScorerError as error:
            stopped.append(f"  {day}: {error}")
    print(f"{name}: the feed guard stops {len(stopped)} of {len(days)} nights", *stopped, sep="\n")
    target = open_target(records, CONFIG, days[-1])
    alerts = find_incomplete_terms(target)[1]
    for checkpoint in CONFIG.target.checkpoint_names:
        alerts += find_give_aways(target.examples(checkpoint).dataset(), ())
    print(*(f"  {days[-1]}: {alert.message}" for alert in alerts), sep="\n")


def report_monitors(records):
    """Each checkpoint's model is trained on the first night, and then fixed."""
    champions, nights, unfair = {}, {}, Counter()
    for day in (day for day in checkpoint_days(records) if day.year >= FIRST_YEAR):
        target = open_target(records, CONFIG, day)
        [checkpoint] = target.current
        if checkpoint not in champions:
            champions[checkpoint] = train_champion(target)
        rows, _ = find_drift(target, score(target, champions[checkpoint]))
        nights[target.term_code, checkpoint] = [row for row in rows if row.status == "alert"]
        judged = audited(target, champions[checkpoint])
        errors = audit_errors(judged.examples, judged.risk, judged.listed)
        unfair.update(["any"] if fairness_alerts(errors, "") else [])
        unfair.update(
            f"{row.attribute} {row.group_name} {row.metric}" for row in errors if row.status == "alert"
        )

    print(f"B: drift alerts on {sum(map(bool, nights.values()))} of {len(nights)} nights")
    subjects = defaultdict(list)
    for (term_code, checkpoint), rows in nights.items():
        for row in rows:
            subjects[row.kind, row.subject, row.metric].append(f"{term_code}{checkpoint[5]}:{row.value:.2f}")
    for subject, when in sorted(subjects.items(), key=lambda item: -len(item[1])):
        print(f"  {' '.join(subject)}, {len(when)} nights: {' '.join(when)}")
    print(f"B: fairness alerts on {unfair.pop('any', 0)} of {len(nights)} nights")
    print(*(f"  {name}: {count}" for name, count in unfair.most_common()), sep="\n")


def main():
    with temporary_databases() as databases, connect(databases.new()) as connection:
        colleges = {name: midfield_records(databases.new(), name.lower()) for name in "BJ"}
        for name, records in colleges.items():
            report_guards(name, records, connection)
    report_monitors(colleges["B"])


if __name__ == "__main__":
    main()
