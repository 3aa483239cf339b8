"""The list during the term, on OULAD: python -m tests.benchmarks.in_term [--term CODE] PART...

`quality` sets the model beside LightGBM, `steadiness` follows four weeks of nights and disturbs the feed,
and `speed` times whole nights. Each trains on the terms whose results were out. Develop on 2014B.
"""

import argparse
import shutil
import statistics
import tempfile
from dataclasses import replace
from datetime import timedelta
from functools import cached_property
from pathlib import Path

import lightgbm
import numpy as np
import pandas as pd

from scorer.config import load_config
from scorer.demo import oulad
from scorer.demo.database import mark_as_demo
from scorer.demo.files import find_files
from scorer.records.loading import load_table
from scorer.records.snapshot import read_records
from scorer.scoring.listing import cut_list
from scorer.store.connection import connect
from scorer.targets import open_target
from scorer.targets.training import training_examples
from tests.benchmarks import in_term_peer as peer
from tests.benchmarks.timing import time_module, time_scorer
from tests.servers import temporary_databases
from tests.shared_data import DATA_DIR
from training.metrics import summarise
from training.model import fit_model

CONFIG_FILE = Path(oulad.__file__).with_suffix(".toml")
CONFIG = load_config(CONFIG_FILE)
DAYS = (14, 28, 56, 112)


class Study:
    """OULAD in a database, and the model of one term's first week."""

    def __init__(self, databases, term):
        self.databases, self.term, self.url = databases, term, databases.new()
        with connect(self.url) as connection:
            mark_as_demo(connection, CONFIG)
            for kind, table in oulad.read_oulad(find_files("oulad", DATA_DIR)).items():
                load_table(connection, CONFIG, kind, table, kind)
            connection.execute("VACUUM ANALYZE")
            self.records = read_records(connection, CONFIG)
        terms = self.records.terms.set_index("term_code")
        self.position, self.start = terms.index.get_loc(term), terms.at[term, "starts_on"]
        self.earlier = terms["starts_on"][terms["results_on"] <= self.start]
        self.today = open_target(self.records, CONFIG)

    def day(self, days):
        return (self.start + timedelta(days)).date()

    @cached_property
    def dataset(self):
        return training_examples(open_target(self.records, CONFIG, self.day(7)), "in_term").dataset()

    @cached_property
    def model(self):
        return fit_model(CONFIG.model.recipe(), self.dataset)

    def seen(self, days, records=None):
        """The term's students so many days into it, with what became of them."""
        current = open_target(records or self.records, CONFIG, self.day(days)).current["in_term"]
        return self.today.relabelled(current.take(current.terms == self.position))

    def ranking(self, days, records=None):
        seen = self.seen(days, records)
        risk = self.model.predict(seen.inputs().frame)[:, 0]
        return pd.DataFrame(
            {"student_id": seen.student_ids, "risk": risk, "at_risk": seen.labels == 0, "group": 0}
        )


def quality(study):
    """All three models are judged on the same students: those with one course, which the usual one needs."""
    engine, dataset, losses = peer.engine_of(study.url), study.dataset, []
    rows = lightgbm.Dataset(dataset.frame.rename(columns=dataset.frame.columns.get_loc), dataset.labels == 0)
    trees = lightgbm.train(peer.SETTINGS, rows, peer.TREES)
    for days in DAYS:
        seen, day = study.seen(days).labelled(), pd.Timestamp(study.day(days))
        frame = seen.inputs().frame
        usual, _ = peer.features(*peer.read(engine, study.term, day), day)
        usual = usual.droplevel("course").loc[lambda rows: ~rows.index.duplicated(keep=False)]
        single = seen.student_ids.isin(usual.index).to_numpy()
        ours = study.model.predict(frame)[:, 0]
        risks = {
            "branchnet": ours[single],
            "LightGBM, our features": trees.predict(frame[dataset.frame.columns])[single],
            "LightGBM, usual": peer.train(engine, study.earlier, days).predict(
                usual.loc[seen.student_ids[single]]
            ),
        }
        judged = {name: (seen.labels[single], risk) for name, risk in risks.items()}
        for name, (labels, risk) in (judged | {"branchnet, everybody": (seen.labels, ours)}).items():
            found = summarise(labels, np.column_stack([risk, 1 - risk]))
            figures = {each: found[each] for each in ("log_loss", "auc", "precision_top_tenth")}
            gap = risk.mean() - np.mean(labels == 0)
            losses.append(
                {"model": name, "day": days, "students": len(risk), **figures, "risk less rate": gap}
            )
    table = pd.DataFrame(losses)
    print(table.round(4).to_string(index=False))
    print(table.groupby("model")["log_loss"].mean().round(4).to_string())


def listed(ranking, before=()):
    return set(cut_list(ranking.assign(stays=ranking["student_id"].isin(before)), 0.1)["student_id"])


def steadiness(study):
    steady, nights = listed(study.ranking(27)), []
    fresh = steady
    for days in range(28, 56):
        ranking = study.ranking(days)
        at_risk, lists = (
            set(ranking["student_id"][ranking["at_risk"]]),
            (listed(ranking, steady), listed(ranking)),
        )
        nights.append(
            [
                (1 - len(now & before) / len(now), len(now & at_risk) / len(now))
                for now, before in zip(lists, (steady, fresh), strict=True)
            ]
        )
        steady, fresh = lists
    for name, (new, precision) in zip(("steady", "fresh"), np.transpose(nights, (1, 2, 0)), strict=True):
        print(f"{name} list: {np.median(new):.1%} new on a median night; precision {precision.mean():.1%}")

    today = (study.start - pd.Timestamp(0)).days + 56
    feed = study.records.feeds.read[study.position]
    activity, largest = feed.activity, feed.seats["course"].value_counts().index[1]
    ago, own = today - activity["day"], (feed.seats["course"] == largest).to_numpy()[activity["seat"]]
    disturbed = {
        "a silent week, two weeks ago": activity[~ago.between(15, 21)],
        "a week in which a fifth as many came": activity[~ago.between(1, 7) | (activity["seat"] % 5 == 0)],
        "a feed that has been dead for a week": activity[ago > 7],
        f"no activity in {largest}": activity[~own],
        "twice the clicks for two weeks": activity.assign(amount=activity["amount"] * (1 + (ago <= 14))),
    }
    before = listed(study.ranking(56))
    for name, rows in disturbed.items():
        read = study.records.feeds.read | {
            study.position: replace(feed, activity=rows.reset_index(drop=True))
        }
        ranking = study.ranking(56, replace(study.records, feeds=replace(study.records.feeds, read=read)))
        kept, cut = (1 - len(listed(ranking, each) & before) / len(before) for each in (before, ()))
        print(f"{name}: {kept:.1%} of the list is replaced ({cut:.1%} of a fresh cut)")


def speed(study):
    with tempfile.TemporaryDirectory() as folder:
        shutil.copy(CONFIG_FILE, Path(folder, "scorer.toml"))
        site = {"url": study.databases.new(copy_of=study.url), "folder": folder}
        first, *later = (time_scorer("run", "--as-of", study.day(days), **site) for days in range(53, 57))
        night = statistics.median(each.seconds for each in later)
        print(f"first night: {first.seconds:.1f} s, {first.peak_gb:.2f} GB; a later night: {night:.1f} s")
        engine = peer.engine_of(study.url)
        peer.train(engine, study.earlier, 56).save_model(Path(folder, "peer.txt"))
        usual = time_module(peer.__name__, study.term, study.day(56), **site).seconds
        print(f"the usual pipeline: {usual:.1f} s, or {usual / night:.1f} times scorer's")


def main():
    parts = {part.__name__: part for part in (quality, steadiness, speed)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="+", choices=parts)
    parser.add_argument("--term", default="2014J")
    options = parser.parse_args()
    with temporary_databases() as databases:
        study = Study(databases, options.term)
        for part in options.parts:
            parts[part](study)


if __name__ == "__main__":
    main()
