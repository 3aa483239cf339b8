"""Time and memory of `scorer load activity`: `python -m tests.benchmarks.activity [STUDENTS]...`.

It loads OULAD's clicks, and then five years of made-up daily activity for each number of students.
On those it also times two nights, of which the second has nothing to train.
"""

import re
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv as csv

from tests.benchmarks.timing import time_scorer
from tests.servers import temporary_databases
from tests.shared_data import DATA_DIR

CONFIG = '[target]\nkind = "courses"\n\n[columns]\n'
OULAD_TERMS = {
    "2013B": ("2013-02-01", "2013-09-30"),
    "2013J": ("2013-10-01", "2014-06-28"),
    "2014B": ("2014-02-01", "2014-09-30"),
    "2014J": ("2014-10-01", "2015-06-28"),
}
TERM_DAYS, COURSES_EACH, SHARE_ACTIVE, WINDOW_DAYS = 150, 4, 0.4, 30
# Late in the last term.
NIGHTS = ("2025-06-20", "2025-06-21")
PLAIN = csv.WriteOptions(quoting_style="none")


def write_registry(folder, terms, courses):
    rows = [(code, *days, "yes") for code, days in terms.items()]
    calendar = pd.DataFrame(rows, columns=["term_code", "starts_on", "results_on", "required"])
    calendar.to_csv(folder / "terms.csv", index=False)
    courses[["student_id"]].drop_duplicates().to_csv(folder / "students.csv", index=False)
    courses.assign(credits=1).to_csv(folder / "courses.csv", index=False)
    (folder / "scorer.toml").write_text(CONFIG, encoding="utf-8")


def write_oulad(folder):
    """Returns the loads to time, by name."""
    names = {"id_student": "student_id", "code_presentation": "term_code", "code_module": "course"}

    def read(name):
        return pd.read_csv(DATA_DIR / "oulad" / f"{name}.csv.gz").rename(columns=names)

    write_registry(folder, OULAD_TERMS, read("studentInfo")[list(names.values())])
    clicks = read("studentVle").rename(columns={"sum_click": "amount"})
    starts = pd.to_datetime(clicks["term_code"].map({code: days[0] for code, days in OULAD_TERMS.items()}))
    days = (starts + pd.to_timedelta(clicks.pop("date"), "D")).to_numpy()
    clicks["kind"] = clicks.pop("id_site").map(read("vle").set_index("id_site")["activity_type"])
    table = pa.Table.from_pandas(clicks)
    csv.write_csv(
        table.append_column("occurred_on", pa.array(days.astype("M8[D]"))), folder / "days.csv", PLAIN
    )
    seconds = days.astype("M8[s]").astype(int) + np.random.default_rng(0).integers(86_400, size=len(days))
    times = table.drop_columns("term_code").append_column("occurred_on", pa.array(seconds))
    csv.write_csv(times, folder / "times.csv", PLAIN)
    rows = f"OULAD, {len(clicks):,} rows"
    return {rows: "days.csv", "the same again": "days.csv", "with Unix times and no terms": "times.csv"}


def write_years(folder, students):
    """Each student takes four courses in each of ten terms, and is active in each on two days in five."""
    rng = np.random.default_rng(0)
    starts = np.datetime64("2020-08-25") + 182 * np.arange(10)
    terms = {f"T{number}": (start, start + TERM_DAYS) for number, start in enumerate(starts)}
    numbers = np.arange(students * COURSES_EACH)
    taken = pa.table({"student_id": numbers // COURSES_EACH, "course": 100 + numbers % 400})
    keenness = rng.uniform(0, 2 * SHARE_ACTIVE, len(taken))
    grades = (np.where(rng.random(len(taken)) < 0.7 + keenness / 2, "P", "F") for _ in terms)
    seats = taken.to_pandas()
    write_registry(
        folder, terms, pd.concat(seats.assign(term_code=code, grade=next(grades)) for code in terms)
    )
    days, rows, writers = np.add.outer(starts, np.arange(TERM_DAYS)).ravel(), 0, {}
    for place, day in enumerate(days):
        active = taken.filter(rng.random(len(taken)) < keenness)
        columns = {"occurred_on": np.full(len(active), day), "kind": pa.repeat("page", len(active))}
        log = pa.table({**dict(zip(active.column_names, active.columns, strict=True)), **columns})
        # The first file ends a day before the second, which is what an LMS would serve a night later.
        files = {"years.csv": place < len(days) - 1, "window.csv": place >= len(days) - WINDOW_DAYS}
        for name in filter(files.get, files):
            writers[name] = writers.get(name) or csv.CSVWriter(folder / name, log.schema, write_options=PLAIN)
            writers[name].write(log)
        rows += len(log)
    for writer in writers.values():
        writer.close()
    return {f"{students:,} students, {rows:,} rows": "years.csv", "a night's last 30 days": "window.csv"}


def time_loads(databases, write, nights=()):
    with tempfile.TemporaryDirectory() as folder:
        loads, site = write(Path(folder)), {"url": databases.new(), "folder": folder}
        for kind in ("terms", "students", "courses"):
            time_scorer("load", kind, f"{kind}.csv", **site)
        for name, file in loads.items():
            timing = time_scorer("load", "activity", file, **site)
            print(f"{name}: {timing.seconds:.1f} s, {timing.peak_gb:.2f} GB", flush=True)
        for day in nights:
            timing = time_scorer("run", "--as-of", day, **site)
            print(f"the night of {day}: {timing.seconds:.1f} s, {timing.peak_gb:.2f} GB", flush=True)
            print(*re.findall(r"INFO (.+: done in .+)", timing.log), sep="; ")


def main(sizes):
    with temporary_databases() as databases:
        time_loads(databases, write_oulad)
        for students in sizes:
            time_loads(databases, lambda folder, students=students: write_years(folder, students), NIGHTS)


if __name__ == "__main__":
    main([int(students) for students in sys.argv[1:]] or [3_000, 30_000])
