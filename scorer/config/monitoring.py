"""What is watched each night."""

from pydantic import Field

from scorer.config.section import Section


class Monitoring(Section):
    # Pairs of protected columns whose combinations are audited too.
    pairs: tuple[tuple[str, str], ...] = ()
    # Codes of terms that look incomplete but really were so. Their labels are used, and no alert is raised.
    complete_terms: tuple[str, ...] = ()
    # The least drift that raises an alert, in standard deviations.
    drift_shift: float = Field(default=0.25, gt=0)
    # The least gap between a group's rate and the rest's that raises an alert.
    fairness_gap: float = Field(default=0.05, gt=0, lt=1)
