"""What a term, or tonight's cohort, is fairly compared with."""

import numpy as np

from scorer.records.snapshot import Records
from scorer.targets import Examples, Target

REFERENCE_TERMS = 3


def earlier_in_season(records: Records, term: int) -> np.ndarray:
    """The positions of the earlier terms of this one's season that have enrolments, oldest first."""
    seasons, required = records.terms["season"].to_numpy(), records.terms["required"].to_numpy()
    alike = (seasons == seasons[term]) & (required == required[term]) & (records.enrolments_per_term > 0)
    return np.flatnonzero(alike[:term])


def reference_examples(target: Target, checkpoint: str) -> Examples:
    """The season's last three terms at this checkpoint. With no calendar, the training rows."""
    examples = target.examples(checkpoint)
    if target.term is None or examples.terms is None:
        return examples.labelled()
    chosen = np.zeros(len(target.records.terms), dtype=bool)
    chosen[earlier_in_season(target.records, target.term)[-REFERENCE_TERMS:]] = True
    return examples.take(chosen[examples.terms])
