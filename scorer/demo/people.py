"""The simulated college's students as they arrive. Every name is made up, and meant to look it."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

GIVEN_NAMES = (
    *("Alder", "Aspen", "Basil", "Birch", "Bracken", "Cedar", "Clover", "Comet", "Cricket", "Dune"),
    *("Ember", "Fennel", "Finch", "Flint", "Heron", "Indigo", "Juniper", "Kestrel", "Larch", "Linnet"),
    *("Maple", "Meadow", "Nettle", "Ochre", "Pebble", "Plover", "Quill", "Sorrel", "Teasel", "Yarrow"),
)
FAMILY_NAMES = tuple(
    stem + ending
    for stem in ("Sample", "Mock", "Fable", "Demo", "Figment", "Pretend", "Dummy", "Example", "Proxy", "Myth")
    for ending in ("ton", "wick", "ford", "worth", "by", "field", "more", "stead", "dale", "bridge")
)
PROGRAMMES = ("Business", "Computing", "Design", "Engineering", "Nursing")
YES_NO = ("no", "yes")
# What each code of a category stands for.
CATEGORIES = {
    "programme": PROGRAMMES,
    "fees_overdue": YES_NO,
    "scholarship": YES_NO,
    "first_generation": YES_NO,
    "sex": ("F", "M"),
    "ethnicity": ("Group A", "Group B", "Group C"),
}

Columns = dict[str, np.ndarray]


def draw_backgrounds(rng: np.random.Generator, count: int) -> tuple[Columns, Columns]:
    """What the college records of each entrant, and the traits behind it that no record shows."""
    traits = {name: rng.standard_normal(count, np.float32) for name in ("ability", "drive", "hardship")}
    unreported = rng.random(count) < 0.04
    entry_score = np.clip(68 + 8 * traits["ability"] + rng.normal(0, 7, count), 30, 100).round()
    recorded = {
        "entry_score": np.where(unreported, np.nan, entry_score),
        "scholarship": traits["ability"] + rng.normal(0, 1.5, count) > 1.4,
        "commute_minutes": 5 * np.ceil(rng.gamma(3, 2, count)),
        "first_generation": traits["hardship"] + rng.normal(0, 1.5, count) > 0.7,
        "dependants": rng.choice(4, count, p=[0.78, 0.12, 0.07, 0.03]),
        # The protected columns are independent of all else, so any gap between their groups is chance.
        "sex": rng.random(count) < 0.47,
        "ethnicity": rng.choice(3, count, p=[0.55, 0.3, 0.15]),
        "age_at_entry": 18 + np.floor(rng.exponential(4, count)),
    }
    return recorded, traits


def draw_names(rng: np.random.Generator, count: int) -> pa.Array:
    given, family = (
        pa.array(names).take(rng.integers(len(names), size=count)) for names in (GIVEN_NAMES, FAMILY_NAMES)
    )
    return pc.binary_join_element_wise(given, family, " ")


def numbered(prefix: str, numbers: np.ndarray, digits: int) -> pa.Array:
    padded = pc.utf8_lpad(pa.array(numbers).cast(pa.string()), digits, "0")
    return pc.binary_join_element_wise(prefix, padded, "")
