"""Time and memory of `scorer load enrolments`: `python -m tests.benchmarks.loading [ROWS]...`."""

import sys
import tempfile
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.csv as csv

from scorer.config.presets import preset_text
from tests.benchmarks.timing import time_scorer
from tests.servers import temporary_databases

TERMS, TERMS_EACH = 40, 8


def write_files(folder, rows):
    """Random files with MIDFIELD's columns, in no order. The config stores 10 columns of each enrolment."""
    rng, students = np.random.default_rng(0), rows // TERMS_EACH
    ids = pa.array([f"MCID{number:010}" for number in range(students)])
    codes = pa.array([f"{2000 + term // 2}{1 + 2 * (term % 2)}" for term in range(TERMS)])
    starts = np.datetime64("2000-08-25") + 182 * np.arange(TERMS)

    def pick(count, *values):
        return pa.array(values).take(rng.integers(len(values), size=count))

    order = rng.permutation(rows)
    first = rng.integers(TERMS - TERMS_EACH, size=students)
    tables = {
        "terms": {
            "term_code": codes,
            "starts_on": starts,
            "results_on": starts + 120,
            "required": [True] * TERMS,
        },
        "students": {"mcid": ids}
        | {name: pick(students, "a", "b") for name in ("transfer", "race", "sex", "age_desc", "us_citizen")}
        | {
            name: rng.integers(800, size=students)
            for name in ("hours_transfer", "sat_math", "sat_verbal", "act_comp")
        },
        "enrolments": {
            "mcid": ids.take(order // TERMS_EACH),
            "term": codes.take(first[order // TERMS_EACH] + order % TERMS_EACH),
            "cip6": pick(rows, *(f"{code:06}" for code in range(90401, 520201, 5000))),
            "institution": pick(rows, "Institution B"),
            "level": pick(rows, "01 First-year", "02 Second-year", "03 Third-year"),
            "standing": pick(rows, "Good Standing", "Academic Warning", "Academic Probation"),
            "coop": pick(rows, "Yes", "No"),
        }
        | {
            f"hours_{name}": rng.integers(150, size=rows)
            for name in ("term", "term_attempt", "cumul", "cumul_attempt")
        }
        | {f"gpa_{name}": rng.integers(401, size=rows) / 100 for name in ("term", "cumul")},
    }
    for kind, columns in tables.items():
        csv.write_csv(pa.table(columns), folder / f"{kind}.csv", csv.WriteOptions(quoting_style="none"))
    (folder / "scorer.toml").write_text(preset_text("midfield"), encoding="utf-8")


def main(sizes):
    with temporary_databases() as databases:
        for rows in sizes:
            with tempfile.TemporaryDirectory() as folder:
                write_files(Path(folder), rows)
                site = {"url": databases.new(), "folder": folder}
                for kind in ("terms", "students"):
                    time_scorer("load", kind, f"{kind}.csv", **site)
                for turn in ("first load", "the same again")[: 2 if rows == min(sizes) else 1]:
                    timing = time_scorer("load", "enrolments", "enrolments.csv", **site)
                    print(
                        f"{rows:,} rows, {turn}: {timing.seconds:.1f} s, {timing.peak_gb:.2f} GB", flush=True
                    )


if __name__ == "__main__":
    main([int(rows) for rows in sys.argv[1:]] or [1_000_000, 10_000_000])
