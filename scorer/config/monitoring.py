"""What is watched each night."""

from scorer.config.section import Section


class Monitoring(Section):
    # Pairs of protected columns whose combinations are audited too.
    pairs: tuple[tuple[str, str], ...] = ()
