"""A target's scores added up by programme, entry term and band. Summaries and forecasts start from these."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd
import pyarrow as pa
from psycopg import sql

from scorer import disclosure
from scorer.records.snapshot import CATEGORY, id_hashes
from scorer.store.bulk import copy_out
from scorer.store.connection import Connection
from scorer.store.queries import query
from scorer.targets import Examples

OTHER_PROGRAMMES, NO_PROGRAMME = "Other programmes", "No programme"
# The groups that a student belongs to whatever their score. With no calendar, the entry term is empty.
GROUPS = ["programme", "entry_term", "first_year"]
# Under a year, with room for a term that starts a few weeks earlier than it did last year.
FIRST_YEAR = np.timedelta64(335, "D")

# A programme, an entry term, whether that is within the first year, and the number of students.
Size = tuple[str, str, bool, int]


@dataclass(frozen=True)
class Cells:
    """`sums` has a row for each of GROUPS, `band` and `top_branch`, with `students`, `listed` and `raised`,
    which is the risk above the college's mean. For the outcome at each position in `outcomes` it has the
    expected count and its variance, such as `expected_0` and `variance_0`. The first outcome is the risk.
    """

    sums: pd.DataFrame
    outcomes: list[str]

    def sizes(self) -> list[Size]:
        """The number of students in each group."""
        counts = self.sums.groupby(GROUPS)["students"].sum().round().astype(int)
        return list(counts.reset_index().itertuples(index=False, name=None))

    def resized(self, sizes: list[Size]) -> Self:
        """As if each group still had its earlier size. One that has emptied gets the average student."""
        wanted = pd.DataFrame(sizes, columns=[*GROUPS, "wanted"])
        sums, numbers = wanted.merge(self.sums, how="left"), self.sums.select_dtypes("number").columns
        commonest = self.sums.loc[self.sums["students"].idxmax(), ["band", "top_branch"]]
        sums = sums.fillna({**commonest, **self.sums[numbers].sum()})
        scale = sums.pop("wanted") / sums.groupby(GROUPS)["students"].transform("sum")
        sums[numbers] = sums[numbers].mul(scale, axis=0)
        return replace(self, sums=sums)

    def names(self) -> dict[str, str]:
        """The name under which each programme may be disclosed."""
        sizes = self.sums.groupby("programme")["students"].sum().round()
        pooled = disclosure.unnamed(sizes.to_numpy())
        return dict(zip(sizes.index, np.where(pooled, OTHER_PROGRAMMES, sizes.index).tolist(), strict=True))

    def pooled(self) -> Self:
        """With the small programmes as one."""
        return replace(self, sums=self.sums.assign(programme=self.sums["programme"].map(self.names())))


def entries_of(examples: Examples) -> pd.DataFrame:
    """Each example's `entry_term`, and whether it is in the student's `first_year`, by student id."""
    records, ids = examples.records, pd.Index(examples.student_ids)
    if examples.terms is None:
        return pd.DataFrame({"entry_term": "", "first_year": False}, ids)
    first = np.searchsorted(records.enrolments["student"].to_numpy(), examples.students)
    entered, starts_on = records.enrolments["term"].to_numpy()[first], records.terms["starts_on"].to_numpy()
    codes = pd.Categorical.from_codes(entered, records.terms["term_code"])
    recent = starts_on[examples.terms] - starts_on[entered] < FIRST_YEAR
    return pd.DataFrame({"entry_term": codes, "first_year": recent}, ids)


def read_cells(
    connection: Connection, run_id: int, target: str, term_code: str | None, entries: pd.DataFrame | None
) -> tuple[Cells, disclosure.Census]:
    """The scores that hold now, added up, with a census of their students."""
    students, chances = _read_scores(connection, target)
    risk = students["risk"].to_numpy()
    if entries is None:
        students = students.assign(entry_term="", first_year=False)
    else:
        students = students.join(entries, on="student_id")
    names, floors = zip(*connection.execute(query("summaries.bands"), [run_id]), strict=True)
    students["band"] = pd.Categorical.from_codes(np.searchsorted(floors, risk, side="right") - 1, names)
    students["students"], students["raised"] = 1.0, np.maximum(0, risk - risk.mean())
    students["listed"] = students["listed"].astype(float)
    for place, chance in enumerate(chances.values()):
        students[f"expected_{place}"], students[f"variance_{place}"] = chance, chance * (1 - chance)

    groups = [pd.Categorical(students[name]) for name in GROUPS]
    groups.append(pd.Categorical.from_codes(np.zeros(len(risk), int), [term_code or ""]))
    scores = [disclosure.risk_steps(risk), students["listed"].to_numpy(), students["band"].array]
    census = disclosure.Census.of(id_hashes(students["student_id"]), groups, scores)

    keys = [*GROUPS, "band", "top_branch"]
    sums = students.drop(columns=["student_id", "model_version", "risk"]).groupby(keys, observed=True).sum()
    text = dict.fromkeys(set(keys) - {"first_year"}, "str")
    return Cells(sums.reset_index().astype(text), list(chances)), census


def _read_scores(connection: Connection, target: str) -> tuple[pd.DataFrame, dict[str, np.ndarray]]:
    """The students, and their chance of each outcome. Two checkpoints' models may differ in their classes."""
    champions = {row[0]: row[1] for row in connection.execute(query("summaries.champions"), [target])}
    places = range(max(map(len, champions.values())))
    columns = sql.SQL(", ").join(sql.SQL("probabilities[{}]").format(place + 1) for place in places)
    types = {"student_id": pa.string(), "model_version": pa.int32(), "programme": CATEGORY}
    types |= {"top_branch": CATEGORY, "risk": pa.float64(), "listed": pa.bool_()}
    rows = copy_out(
        connection,
        query("summaries.scores").format(chances=columns),
        types | {str(place): pa.float64() for place in places},
        {"target": target, "no_programme": NO_PROGRAMME},
    ).to_pandas()
    chances: dict[str, np.ndarray] = {}
    for version, own in rows.groupby("model_version").indices.items():
        for place, outcome in enumerate(champions[version]):
            chances.setdefault(outcome, np.zeros(len(rows)))[own] = rows[str(place)].to_numpy()[own]
    return rows[list(types)], chances
