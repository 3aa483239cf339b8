"""The one rule for figures that leave the people who may read every student, after HESA's standard rounding.

- No group under 10 is named, and no sum of named groups leaves a remainder under 10.
- Counts are rounded to fives.
- A share and its interval are worked out from rounded counts, so they tell nothing more. Under 23 students
  it is withheld.
- Figures are replaced only once ten students have changed, so that two nights cannot be subtracted.

Views that round on their own repeat `rounded` as `(n + 2) / 5 * 5`.
"""

from collections.abc import Callable
from dataclasses import dataclass
from math import ceil, floor
from typing import Self

import numpy as np
import pandas as pd

from scorer.statistics import Estimate, wilson

STEP = 5
SMALLEST_GROUP = 10
SMALLEST_BASE = 23
FEWEST_CHANGES = 10
# A risk counts as changed when it moves into another twentieth.
RISK_STEPS = 20
BUCKETS = 4096


def rounded(count: float) -> int:
    """To the nearest five."""
    return floor(count / STEP + 0.5) * STEP


SMALLEST_ROUNDED_BASE = rounded(SMALLEST_BASE)


def rounded_range(low: float, high: float) -> tuple[int, int]:
    """Outwards to fives, so that the range holds all that it held."""
    return floor(low / STEP) * STEP, ceil(high / STEP) * STEP


def rounded_parts(counts: np.ndarray) -> np.ndarray:
    """Counts whose total a reader may know, such as each group's places on the list, rounded to fives.

    Parts shown as 0 and 10 that add up to 14 can only be 2 and 12. Where every part is at the same end of
    its range like that, the largest is rounded the other way.
    """
    shown = np.array([rounded(count) for count in counts], dtype=int)
    error, most = counts - shown, STEP // 2
    pinned = (error == most).all() or ((error == -most) | (counts == 0)).all()
    if pinned and len(counts) > 1:
        largest = np.argmax(counts)
        shown[largest] += STEP * int(np.sign(error[largest]))
    return shown


def about(count: float) -> str:
    """A number of students for a sentence, such as "about 15" or "fewer than 10"."""
    return f"fewer than {SMALLEST_GROUP}" if count < SMALLEST_GROUP else f"about {rounded(count):,}"


def mean(value: float | None, students: float) -> float | None:
    """An average or other summary of so many students, with too few digits to count them from."""
    if value is None or students < SMALLEST_GROUP:
        return None
    digits = 3 if students >= 5_000 else 2
    return round(float(value), digits) if abs(value) < 1 else float(f"{value:.{digits}g}")


def rate(hits: float, students: float, worth: float = 1.0) -> Estimate | None:
    """A share with its 95% interval, both from rounded counts. None for too few students.

    `worth` is under 1 where the rows are not independent, as when a student is in several.
    """
    if students < SMALLEST_BASE:
        return None
    base = rounded(students)
    found = wilson(min(1.0, rounded(hits) / base), base * worth)
    return Estimate(*(mean(end, base) or 0.0 for end in (found.value, found.low, found.high)))


def share(hits: float, students: float) -> float | None:
    """The value of `rate`."""
    found = rate(hits, students)
    return found.value if found else None


def unnamed(
    sizes: np.ndarray, also: np.ndarray | bool = False, host: Callable[[np.ndarray], np.intp] = np.argmin
) -> np.ndarray:
    """Which of a whole's groups must be pooled or left out, besides those in `also`.

    If together they are under 10, they could be told from the whole, so one more group joins them: the
    smallest, unless `host` picks another.
    """
    hidden = (sizes > 0) & ((sizes < SMALLEST_GROUP) | also)
    others = np.flatnonzero((sizes > 0) & ~hidden)
    if 0 < sizes[hidden].sum() < SMALLEST_GROUP and len(others):
        hidden[others[host(sizes[others])]] = True
    return hidden


def unnamed_cells(sizes: np.ndarray) -> np.ndarray:
    """As `unnamed`, for a table whose rows and columns have figures of their own."""
    hidden, before = np.zeros(sizes.shape, dtype=bool), -1
    while before != (before := hidden.sum()):
        for lines, masks in ((sizes, hidden), (sizes.T, hidden.T)):
            for line, mask in zip(lines, masks, strict=True):
                mask[:] = unnamed(line, mask)
                # Alone in its line, a cell can be worked out, and then hides nothing in the line across it.
                if mask.sum() == 1 and len(others := np.flatnonzero((line > 0) & ~mask)):
                    mask[others[np.argmin(line[others])]] = True
    return hidden


@dataclass(frozen=True)
class Census:
    """Tells how many students differ between two sets of figures, and holds nobody's id or values.

    Students are dealt into buckets, each with a checksum, so the count can only err on the low side.
    """

    # Of who is counted, and in which groups.
    roll: np.ndarray
    # Of that and of their scores.
    scores: np.ndarray

    @classmethod
    def of(cls, students: np.ndarray, groups: list[np.ndarray], scores: list[np.ndarray]) -> Self:
        """`students` are hashes of ids. Each other array has a value for each of them."""
        sums, hashes = [], students.astype(np.uint64)
        buckets = (hashes % BUCKETS).astype(np.intp)
        for columns in (groups, scores):
            for column in columns:
                hashes = pd.util.hash_array(hashes) ^ pd.util.hash_array(column)
            low_bits = pd.util.hash_array(hashes) % 2**16
            sums.append(np.bincount(buckets, low_bits, BUCKETS).astype(np.int64).astype("<u2"))
        return cls(*sums)

    def moved(self, other: "Census") -> int:
        """How many students have come, gone or changed group."""
        return int(np.count_nonzero(self.roll != other.roll))

    def changed(self, other: "Census") -> int:
        """How many have moved, or have another score."""
        return int(np.count_nonzero(self.scores != other.scores))


def risk_steps(risk: np.ndarray) -> np.ndarray:
    """Risks as a census takes them, so that a wobble in the last digit is no change."""
    return (risk * RISK_STEPS).astype(int)
