"""How often the guards stop a sound night, and let a wrong list out.

    python -m tests.benchmarks.guards sound|midfield|loss|faults [--held-aside] [--trials N] [--verbose]

A logistic regression on the product's features stands in for the champion, so that it can be trained anew
for every fault. `--held-aside` takes other seeds, and for faults other kinds too.
"""

import argparse
from collections import Counter, defaultdict
from dataclasses import replace

import numpy as np
import pandas as pd
from sklearn.metrics import log_loss

from scorer.errors import ScorerError
from scorer.reports.splits import split_on
from scorer.targets import open_target
from tests.benchmarks import faults
from tests.colleges import QuickModel, guarded_night, midfield, quick_champion, simulate

SHAPES = {
    "semesters": {"students": 1_500},
    "150 students": {"students": 150},
    "quarters": {"students": 800, "terms": 3, "length": 4},
    "yearly terms": {"students": 400, "terms": 1, "summers": 0},
    "two summers": {"students": 600, "summers": 2, "booked": 1},
    "awards booked late": {"students": 2_500, "summers": 0, "booked": 1},
    "growing": {"students": 2_000, "growth": 0.2, "length": 2},
    "shrinking": {"students": 500, "growth": -0.12},
    "newly opened": {"students": 1_200, "opened": True, "years": 5, "length": 4},
    "new programme": {"students": 900, "new_programme": True},
    "pandemic": {"students": 3_000, "pandemic": 1},
    "20,000 students": {"students": 20_000, "years": 4, "pandemic": 2},
}
EXAMPLES = 5_000


def smaller(college):
    model = college.config.model.model_copy(update={"max_examples": EXAMPLES})
    return replace(college, config=college.config.model_copy(update={"model": model}))


def usable_days(college):
    """From the first night with labels to learn from."""
    days = college.days()
    return [day for day in days if (day - days[0]).days > 700]


def with_corrections(college, rng):
    """An ordinary month's changes: 2% of the latest rows' numbers are corrected, and 0.5% of them deleted."""
    enrolments = college.enrolments.copy(deep=False)
    latest = enrolments["term_code"].isin(np.sort(enrolments["term_code"].unique())[-3:])
    for name in enrolments.select_dtypes("number"):
        enrolments[name] = enrolments[name].mask(
            latest & (rng.random(len(latest)) < 0.02), enrolments[name].shift()
        )
    return replace(college, enrolments=enrolments[~latest | (rng.random(len(latest)) > 0.005)])


def _told(counts):
    return f"{counts['stop']} of {counts['nights']} nights stop, and {counts['act']} raise a new `act`"


def replay(name, college, days, options, export=None):
    """Each night follows the last that was published. Counts the nights, stops and new findings."""
    counts, memory, known, champions = Counter(), None, set(), {}

    def train(training):
        key = training.examples.checkpoint, training.signature, training.labelled_through.year
        champions[key] = champions.get(key) or quick_champion(training)
        return replace(champions[key], findings=training.findings)

    for day in days:
        records = export(day).records if export else college.records
        night = guarded_night(records, college.config, day, memory, train)
        new = [
            each for each in night.findings if each.level != "note" and (each.kind, each.subject) not in known
        ]
        counts.update({"nights": 1, "stop": night.stopped, "act": bool(new) and not night.stopped})
        if not night.stopped:
            memory, known = export and night.memory, {(each.kind, each.subject) for each in night.findings}
        for finding in new if options.verbose else ():
            print(f"    {day} {finding.level}: {finding.message[:400]}")
    print(
        f"{name}: {_told(counts)}",
        flush=True,
    )
    return counts


def sound(options):
    totals = Counter()
    for seed in range(options.seed, options.seed + options.trials):
        for place, (name, shape) in enumerate(SHAPES.items()):
            college, rng = smaller(simulate(seed=100 * seed + place, **shape)), np.random.default_rng(seed)
            days = usable_days(college)[-16:]
            totals += replay(
                name,
                college,
                days,
                options,
                lambda day, college=college, rng=rng: with_corrections(college.on(day), rng),
            )
    print(f"All: {_told(totals)}")


def real(options):
    for name, one_in in (
        [("b", 5), ("b", 20), ("j", 3)] if options.held_aside else [("b", 1), ("b", 8), ("j", 1)]
    ):
        college = smaller(midfield(name, one_in))
        # From 20041, J lacks its awards, and so is not sound.
        days = [day for day in usable_days(college) if name == "b" or str(day) < "2004-08"]
        replay(f"{name.upper()}, one student in {one_in}", college, days, options)
    print("J withholds", *sorted(open_target(college.records, college.config, college.days()[-1]).withheld))


def loss(options):
    """Each college's last terms are scored forward in time, with the guards and with none."""
    colleges = {
        name: simulate(seed=100 * options.seed + place, **shape)
        for place, (name, shape) in enumerate(SHAPES.items())
    }
    for name, college in (colleges | {"B, one student in 4": midfield("b", 4)}).items():
        college, losses = smaller(college), []
        for day in usable_days(college)[-12:-6]:
            split = split_on(college.records, college.config, day)
            then = replace(open_target(college.records, college.config, day), withheld=frozenset())
            test, plain = split.scored.labelled(), then.examples(split.checkpoint).dataset()
            models = (QuickModel(dataset) for dataset in (split.training.dataset(), plain))
            if len(test):
                losses.append(
                    [
                        log_loss(
                            test.labels == 0, model.predict(test.inputs().frame)[:, 0], labels=[False, True]
                        )
                        for model in models
                    ]
                )
        guarded, unguarded = np.mean(losses, axis=0)
        print(
            f"{name}: {guarded:.4f} guarded, {unguarded:.4f} not ({guarded / unguarded - 1:+.2%})",
            flush=True,
        )


def risks(target, model, kept_out=()):
    [examples] = target.current.values()
    return pd.Series(model.predict(examples.inputs(0, kept_out).frame)[:, 0], examples.student_ids)


def unguarded(college, day):
    target = replace(open_target(college.records, college.config, day), withheld=frozenset())
    [checkpoint] = target.current
    return risks(target, QuickModel(target.examples(checkpoint).dataset()))


def harms(right, risk):
    """Whether a fifth of the list is replaced, or the mean risk moves by 5 points."""
    listed, found = (each.nlargest(len(each) // 10).index for each in (right, risk))
    return listed.isin(found).mean() <= 0.8 or abs(risk.mean() - right.mean()) >= 0.05


def planted(options):
    """Each fault meets the guards twice: on the night after a sound one, and on a first night."""
    rng, counts = np.random.default_rng(options.seed), defaultdict(Counter)
    colleges = [
        simulate(seed=100 * options.seed + place, **shape)
        for place, shape in enumerate(SHAPES.values())
        if shape["students"] < 10_000
    ]
    for whole in map(smaller, [*colleges, midfield("b", 6)]):
        day = usable_days(whole)[-rng.integers(1, 5)]
        college = whole.on(day)
        before, right = guarded_night(college.records, college.config, day), unguarded(college, day)
        for fault in (
            []
            if before.stopped
            else (faults.HELD_ASIDE if options.other_kinds else faults.TUNED_ON) * options.trials
        ):
            faulty, names = fault(faults.Planting(college, day, rng))
            try:
                if not harms(right, unguarded(faulty, day)):
                    continue
            except (ScorerError, ValueError):
                continue
            for when, memory in (("overnight", before.memory), ("first night", None)):
                night = guarded_night(faulty.records, faulty.config, day, memory)
                safe = night.stopped or not harms(
                    right, risks(night.target, night.champion.model, night.champion.kept_out)
                )
                named = any(name in night.text for name in names)
                for key in (fault.__name__, "all"):
                    counts[key].update(
                        {
                            "harmful": int(when == "overnight"),
                            when: int(safe and named),
                            f"{when}, told": int(named),
                        }
                    )
                if options.verbose and not (safe and named):
                    print(f"    {len(right)}, {when}, {fault.__name__} {names[:2]}: {night.text[:330]}")
    for name, count in sorted(counts.items(), key=lambda item: item[0] == "all"):
        shares = (
            f"{when} {count[when]} ({count[when] / count['harmful']:.0%}; named {count[f'{when}, told']})"
            for when in ("overnight", "first night")
        )
        print(f"{name}: {count['harmful']} harmful; stopped or harmless, and named: {', '.join(shares)}")


def main():
    parts = {"sound": sound, "midfield": real, "loss": loss, "faults": planted}
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("part", choices=parts)
    parser.add_argument("--held-aside", action="store_true", help="Seeds and samples that no tuning saw.")
    parser.add_argument("--other-kinds", action="store_true", help="Kinds of fault that no tuning saw.")
    parser.add_argument(
        "--trials", type=int, default=1, help="Of each shape, or of each fault in each college."
    )
    parser.add_argument(
        "--verbose", action="store_true", help="Show each stop, and each fault that is missed."
    )
    options = parser.parse_args()
    options.seed = 1_000 if options.held_aside else 0
    parts[options.part](options)


if __name__ == "__main__":
    main()
