"""Drift and fairness on MIDFIELD B, term by term: `python -m tests.benchmarks.midfield_alerts`."""

from collections import Counter

from scorer.monitoring.drift import find_drift
from scorer.monitoring.fairness import audit_errors, fairness_alerts
from scorer.targets import open_target
from tests.benchmarks.guards import smaller
from tests.colleges import midfield
from tests.monitored import audited, score, train_champion

# B's records begin in 1988 with first-years alone, so its first decade is no steady college.
FIRST_YEAR = 2000


def main():
    """Each checkpoint's model is trained every five years. Its estimates stand in for published lists."""
    college, champions, counts, known = smaller(midfield("b")), {}, Counter(), set()
    for day in (day for day in college.days() if day.year >= FIRST_YEAR):
        target = open_target(college.records, college.config, day)
        key = *target.current, day.year // 5
        champion = champions[key] = champions.get(key) or train_champion(target)
        judged = audited(target, champion)
        errors = audit_errors(judged.examples, judged.risk, judged.listed)
        findings = find_drift(target, score(target, champion))[1] + fairness_alerts(
            errors, target.config, published=True
        )
        acts = {(each.kind, each.subject) for each in findings if each.level == "act"}
        counts.update(
            ["nights", *{f"{each.kind} {each.level}" for each in findings}, *["new act"] * bool(acts - known)]
        )
        known = acts
    print(*(f"{name}: {count}" for name, count in counts.most_common()), sep="\n")


if __name__ == "__main__":
    main()
