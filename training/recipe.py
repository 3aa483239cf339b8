"""The choices that decide how a model is trained. Light to import: the config embeds it."""

from typing import Literal

from pydantic import BaseModel, ConfigDict


class Recipe(BaseModel):
    """A family and its optional parts. A part left unset is as the family's paper has it."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    family: str = "branchnet"
    seed: int = 0
    scaling: Literal["standard", "robust"] | None = None
    selection: Literal["none", "correlation", "importance", "both"] | None = None
    augmentation: Literal["none", "noise", "cvae", "gan"] | None = None
    ensemble: Literal["mean", "weighted"] | None = None
    topics: int = 8
