"""Says which stored student each id in a file belongs to."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from scorer.records.loading.sheet import Cells, recode, rows_with
from scorer.store.connection import Connection
from scorer.store.erasures import erased_among


@dataclass(frozen=True)
class Matched:
    """For each row: the id as it is stored, and whether its student was erased or is not known."""

    ids: Cells
    erased: np.ndarray
    unknown: np.ndarray


class Roster:
    """The stored students, read once for a load."""

    def __init__(self, connection: Connection) -> None:
        self.connection = connection
        ((joined,),) = connection.execute("SELECT string_agg(student_id, E'\\n') FROM scorer.students")
        self.ids = pc.split_pattern(pa.array([joined], pa.string()), "\n").flatten().sort()

    def positions(self, ids: Cells) -> np.ndarray:
        """Each row's place among the stored ids, or -1."""
        return pc.index_in(ids.dictionary, self.ids).take(ids.indices).fill_null(-1).to_numpy()

    def match(self, ids: Cells, any_case: bool = True) -> Matched:
        """With `any_case`, an id takes the stored spelling if only its letter case differs."""
        known = ids.dictionary
        strange = pc.invert(pc.is_in(known, self.ids))
        if any_case and strange.true_count:
            folded = pc.utf8_lower(self.ids)
            counts = pc.value_counts(folded)
            shared = counts.field("values").filter(pc.greater(counts.field("counts"), 1))
            alone = pc.if_else(pc.is_in(folded, shared), None, folded)
            alike = self.ids.take(pc.index_in(pc.utf8_lower(known), alone))
            ids = recode(ids, pc.if_else(strange, pc.coalesce(alike, known), known))
            strange = pc.invert(pc.is_in(ids.dictionary, self.ids))
        # Only a hash of an erased id is kept, so to match it in another case, the likely spellings are tried.
        codes = ids.dictionary.filter(strange).to_pylist()
        spellings = (each for code in codes for each in (code, code.upper(), code.lower(), code.capitalize()))
        gone = pa.array([code.lower() for code in erased_among(self.connection, spellings)], pa.string())
        erased = pc.and_(strange, pc.is_in(pc.utf8_lower(ids.dictionary), gone))
        return Matched(ids, rows_with(ids, erased), rows_with(ids, pc.and_not(strange, erased)))
