"""Words the mistakes that validation finds in single settings."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, get_args

from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from scorer.config.settings import Config
from scorer.config.spelling import nearest, suggestion

Place = tuple[str | int, ...]

PLAINER = {
    "missing": "is needed.",
    "tuple_type": "should be a list, in square brackets.",
    "model_type": "should be a table of settings.",
    "model_attributes_type": "should be a table of settings.",
    "dict_type": "should be a table.",
    "string_type": "should be text, in quotation marks.",
}
SPECIAL: dict[Place, str] = {
    ("list", "capacity"): "should be a number of students, such as 150, or a share, such as 0.1.",
}


@dataclass(frozen=True)
class Mistake:
    place: Place
    problem: str

    def __str__(self) -> str:
        return f"{place_name(self.place)}: {self.problem}"


def place_name(place: Place) -> str:
    def part(step: str | int) -> str:
        if isinstance(step, int):
            return f"[{step + 1}]"
        return f".{step}" if re.fullmatch(r"[\w-]+", step) else f'."{step}"'

    return "".join(map(part, place)).lstrip(".")


def sections_in(annotation: Any) -> list[type[BaseModel]]:
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        return [annotation]
    return [section for argument in get_args(annotation) for section in sections_in(argument)]


def settings_at(location: Sequence[str | int]) -> list[str]:
    """The names that are valid in the table at this location."""
    sections: list[type[BaseModel]] = [Config]
    for step in location:
        fields = [each.model_fields[step] for each in sections if step in each.model_fields]
        inner = [section for field in fields for section in sections_in(field.annotation)]
        tagged = [each for each in sections if step in get_args(each.__annotations__.get("kind"))]
        sections = inner or tagged or sections
    return [name for section in sections for name in section.model_fields]


def locate(fault: ErrorDetails, settings: dict[str, Any]) -> tuple[Place, Any]:
    """The setting's place in the file, which lacks the validator's own steps, and the table it is in."""
    place: list[str | int] = []
    parent: Any = settings
    value: Any = settings
    for depth, step in enumerate(fault["loc"], 1):
        if has(value, step):
            place, parent, value = [*place, step], value, value[step]
        elif fault["type"] == "missing" and depth == len(fault["loc"]):
            place, parent = [*place, step], value
    if fault["type"].startswith("union_tag"):
        place, parent = [*place, "kind"], value
    return tuple(place), parent


def has(container: Any, step: Any) -> bool:
    if isinstance(container, list):
        return step in range(len(container))
    return isinstance(container, dict) and step in container


def describe_and_patch(error: ValidationError, settings: dict[str, Any]) -> Iterator[Mistake]:
    """Puts the likeliest value, or the default, in place of each faulty setting."""
    faults = [(fault, *locate(fault, settings)) for fault in error.errors()]
    # A misspelt name comes first, since it also explains why the right one is missing.
    for fault, place, table in sorted(faults, key=lambda found: found[0]["type"] != "extra_forbidden"):
        name = place[-1] if place else ""
        patchable = isinstance(table, dict)
        if fault["type"] == "extra_forbidden" or fault["loc"][-1:] == ("[key]",):
            valid = settings_at(fault["loc"][:-1]) if fault["type"] == "extra_forbidden" else choices(fault)
            yield Mistake(place, f"there is no such setting. {offer_setting(str(name), valid)}")
            value = table.pop(name, None)
            if meant := nearest(str(name), valid):
                table.setdefault(meant, value)
        elif valid := choices(fault):
            given = str(table.get(name) if patchable else fault["input"])
            yield Mistake(place, f'"{given}" is not allowed. {suggestion(given, valid)}')
            table[name] = nearest(given, valid) or valid[0]
        elif not (fault["type"] == "missing" and patchable and name in table):
            yield Mistake(place, SPECIAL.get(place[:2]) or plain_words(fault, place))
            if patchable and name == "kind" and place[0] == "columns":
                table[name] = "number"
            elif patchable:
                table.pop(name, None)


def choices(fault: ErrorDetails) -> list[str]:
    if fault["type"] not in ("literal_error", "union_tag_invalid"):
        return []
    return re.findall(r"'([^']*)'", fault["ctx"].get("expected") or fault["ctx"]["expected_tags"])


def offer_setting(name: str, valid: Sequence[str]) -> str:
    if "url_variable" in valid and name in ("url", "dsn", "password", "database", "connection"):
        return 'Put the URL in an environment variable, and name that in "url_variable".'
    return suggestion(name, valid)


def plain_words(fault: ErrorDetails, place: Place) -> str:
    if fault["type"] == "union_tag_not_found":
        return 'should be "recorded", "persistence", "courses" or "graduation".'
    if place[:1] == ("columns",) and place[2:] == ("reason",):
        return "should be true, false, or the reason's wording in quotation marks."
    message = re.sub(
        r"^(Value error, |Input |Tuple |String |Dictionary )| after validation", "", fault["msg"]
    )
    return PLAINER.get(fault["type"], f"{message}.")
