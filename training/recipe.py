"""The choices that decide how a model is trained. Light to import: the config embeds it."""

from collections.abc import Mapping
from typing import Literal, Self

from pydantic import BaseModel, ConfigDict, Field

PLAIN_PARTS = {"scaling": "standard", "selection": "none", "augmentation": "none", "ensemble": "mean"}


class Recipe(BaseModel):
    """A family and its optional parts. A part left unset is as the family's paper has it."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    family: str = "branchnet"
    seed: int = Field(default=0, ge=0, le=1_000_000)
    scaling: Literal["standard", "robust"] | None = None
    selection: Literal["none", "correlation", "importance", "both"] | None = None
    augmentation: Literal["none", "noise", "cvae", "gan"] | None = None
    ensemble: Literal["mean", "weighted"] | None = None
    topics: int = Field(default=8, ge=2, le=100)

    def with_parts(self, parts: Mapping[str, str]) -> Self:
        """This recipe with every unset part taken from a family's own, or else plain."""
        return self.model_validate({**PLAIN_PARTS, **parts, **self.model_dump(exclude_none=True)})
