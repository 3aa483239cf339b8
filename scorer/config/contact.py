"""What staff are shown about a student, besides their risk."""

from typing import Annotated

from pydantic import Field

from scorer.config.section import Section

Header = Annotated[str, Field(min_length=1)]


class Contact(Section):
    """The `[contact]` section. A header with no entry under `columns` is stored as text, and is no input."""

    email: Header | None = None
    phone: Header | None = None
    show: tuple[Header, ...] = Field(default=(), max_length=20)

    @property
    def columns(self) -> tuple[str, ...]:
        """Every column that is shown."""
        return tuple(filter(None, (self.email, self.phone, *self.show)))
