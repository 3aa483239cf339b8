"""The default model beside its peers, on the same columns and splits.

    python -m tests.benchmarks.quality FOLDER [--data NAME...] [--models NAME...]

Each result is kept in FOLDER and is not computed again, so the benchmark can run in pieces. After a change to
the features or to a model, use a new folder.
"""

import argparse
import os
import time
from pathlib import Path

import numpy as np
import pandas as pd

from tests.benchmarks.quality_data import FORWARD, RECORDED, cells
from tests.benchmarks.quality_peers import MODELS
from training.metrics import paired_interval, row_log_loss, summarise

OURS = "branchnet"
FIGURES = ["log_loss", "accuracy", "macro_f1", "auc", "precision_top_tenth", "calibration_error"]


def fill(folder, wanted, models, threads, deadline):
    """Compute the results that the folder lacks, until the deadline."""
    for cell, build in wanted.items():
        missing = [model for model in models if not (folder / model / f"{cell}.npz").exists()]
        if not missing or time.monotonic() > deadline:
            continue
        train, frame, labels, students = build()
        for model in missing:
            started, cpu_started = time.perf_counter(), time.process_time()
            probabilities = MODELS[model](train, frame, threads)
            seconds = time.perf_counter() - started, time.process_time() - cpu_started
            (folder / model).mkdir(parents=True, exist_ok=True)
            result = {"probabilities": probabilities, "labels": labels, "students": students.astype(str)}
            np.savez(folder / model / cell, seconds=seconds, **result)
            print(f"{folder.name} {cell} {model}: {len(train):,} examples, {seconds[0]:.1f} s", flush=True)


def report(folder, wanted):
    """One row per model. Each is paired with ours on the cells that both have."""
    ours, rows = _results(folder / OURS, wanted), {}
    for model in MODELS:
        results = _results(folder / model, wanted)
        if not results:
            continue
        figures = pd.DataFrame(
            [summarise(cell["labels"], cell["probabilities"]) for cell in results.values()]
        )
        seconds, cpu_seconds = np.mean([cell["seconds"] for cell in results.values()], axis=0)
        rows[model] = {
            "cells": f"{len(results)}/{len(wanted)}",
            **figures[FIGURES].astype(float).mean().round(4),
        }
        rows[model] |= {"seconds": round(seconds, 1), "cpu_seconds": round(cpu_seconds, 1)}
        shared = [cell for cell in results if cell in ours]
        if shared and model != OURS:
            rows[model]["ours against it (95%)"] = _compare(
                *([each[cell] for cell in shared] for each in (ours, results))
            )
    print(f"\n{folder.name}\n{pd.DataFrame.from_dict(rows, orient='index').to_string(na_rep='')}")


def _results(folder, wanted):
    paths = {cell: folder / f"{cell}.npz" for cell in wanted}
    return {cell: dict(np.load(path)) for cell, path in paths.items() if path.exists()}


def _compare(ours, theirs):
    """The change in log-loss. A student tested in several cells counts once towards the interval."""
    students = np.concatenate([cell["students"] for cell in ours])
    assert np.array_equal(students, np.concatenate([cell["students"] for cell in theirs]))
    our_loss, their_loss = (
        np.concatenate([row_log_loss(cell["labels"], cell["probabilities"]) for cell in each])
        for each in (ours, theirs)
    )
    mean, low, high = np.array(paired_interval(our_loss, their_loss, students)) / their_loss.mean()
    return f"{mean:+.1%} ({low:+.1%} to {high:+.1%})"


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("folder", type=Path)
    default_data = [*RECORDED, "midfield-b-start", "midfield-b-end"]
    parser.add_argument("--data", nargs="+", choices=[*RECORDED, *FORWARD], default=default_data)
    parser.add_argument(
        "--models", nargs="*", choices=MODELS, default=list(MODELS), help="with none, only report"
    )
    parser.add_argument("--seeds", nargs="+", type=int, default=range(100, 110), help="develop on 0 to 9")
    parser.add_argument("--terms", nargs="+", help="term codes; by default the last ten with labels")
    parser.add_argument("--threads", type=int, default=os.cpu_count(), help="for the peers")
    parser.add_argument("--minutes", type=float, default=np.inf, help="start no cell after this long")
    options = parser.parse_args()
    deadline = time.monotonic() + 60 * options.minutes
    for name in options.data:
        wanted = cells(name, options.seeds, options.terms)
        fill(options.folder / name, wanted, options.models, options.threads, deadline)
        report(options.folder / name, wanted)


if __name__ == "__main__":
    main()
