"""What staff are shown about a student, besides their risk."""

from scorer.config.section import Section


class Contact(Section):
    """The `[contact]` section."""
