"""Turns the Open University Learning Analytics Dataset, as published, into a college's records."""

from collections.abc import Mapping
from datetime import date
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv as csv

from scorer.errors import ScorerError

# The data set counts days from a term's start, so these dates are nominal. They go by a code's last letter.
SEASONS = {"B": ("02-01", 241), "J": ("10-01", 270)}
# The data set does not say when marks came back.
MARKING_DAYS = 14
KEYS = {"id_student": "student_id", "code_presentation": "term_code", "code_module": "course"}
OF_STUDENT = ["gender", "region", "highest_education", "imd_band", "age_band", "disability"]
OF_ENROLMENT = ["num_of_prev_attempts", "studied_credits"]


def read_oulad(files: Mapping[str, Path]) -> dict[str, pd.DataFrame]:
    """Each kind of record, in the order in which they load. `files` has each file's path, by its stem."""
    try:
        return _records({name: _read(path) for name, path in files.items()})
    except (KeyError, ValueError, OSError, EOFError, pa.ArrowException) as error:
        folder = files["courses"].parent
        raise ScorerError(f"The files in {folder} are not OULAD's as published: {error}") from None


def _read(path: Path) -> pd.DataFrame:
    # The clicks are many, and their text repeats.
    clicks = path.name.startswith("studentVle")
    options = csv.ConvertOptions(null_values=["", "?"], strings_can_be_null=True, auto_dict_encode=clicks)
    return csv.read_csv(path, convert_options=options).to_pandas().rename(columns=KEYS)


def _records(raw: dict[str, pd.DataFrame]) -> dict[str, pd.DataFrame]:
    codes = sorted(raw["courses"]["term_code"].unique())
    starts = pd.Series([date.fromisoformat(f"{code[:4]}-{SEASONS[code[4:]][0]}") for code in codes], codes)
    starts = starts.astype("datetime64[s]")
    lengths = np.array([SEASONS[code[4:]][1] for code in codes], "timedelta64[D]")
    terms = pd.DataFrame({"starts_on": starts, "results_on": starts + lengths, "required": True})

    def dated(frame: pd.DataFrame, days: pd.Series) -> pd.Series:
        return frame["term_code"].map(starts).astype("datetime64[s]") + pd.to_timedelta(days, "D")

    keys = list(KEYS.values())
    taken = raw["studentInfo"].merge(raw["studentRegistration"], on=keys).sort_values(keys, ignore_index=True)
    courses = taken[keys].assign(
        credits=1,
        grade=taken["final_result"],
        added_on=dated(taken, taken["date_registration"]),
        dropped_on=dated(taken, taken["date_unregistration"]),
    )
    # Exams are left out: their marks are the result, and most are not in the data set.
    tasks = raw["assessments"][raw["assessments"]["assessment_type"] != "Exam"]
    work = taken[keys].merge(tasks, on=["term_code", "course"])
    work = work.merge(raw["studentAssessment"], "left", on=["id_assessment", "student_id"])
    coursework = work[[*keys, "score", "weight"]].assign(
        assignment=work["assessment_type"] + " " + work["id_assessment"].astype("str"),
        due_on=dated(work, work["date"]),
        submitted_on=dated(work, work["date_submitted"]),
        graded_on=dated(work, np.maximum(work["date"], work["date_submitted"]) + MARKING_DAYS),
    )
    clicks = raw["studentVle"]
    activity = clicks[keys].assign(
        occurred_on=dated(clicks, clicks["date"]),
        kind=raw["vle"]
        .set_index("id_site")["activity_type"]
        .astype("category")
        .reindex(clicks["id_site"])
        .array,
        amount=clicks["sum_click"],
    )
    return {
        "terms": terms.reset_index(names="term_code"),
        "students": taken.drop_duplicates("student_id")[["student_id", *OF_STUDENT]],
        "enrolments": taken.groupby(["student_id", "term_code"], as_index=False)[OF_ENROLMENT].max(),
        "courses": courses,
        "activity": activity,
        "coursework": coursework,
    }
