"""Finds people who have two ids: a whole file of reformatted ids, or a few likely duplicates."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from psycopg import sql

from scorer.findings import Finding
from scorer.records.loading.ids import MANY_REFORMATTED, Roster, is_many, only_match, unshared
from scorer.records.loading.sheet import BadRecords
from scorer.records.loading.writing import Rows
from scorer.store.bulk import copy_out
from scorer.store.connection import Connection
from scorer.store.queries import query

# The name's column in a table of people. No column of the config can be called this.
NAME = "[name]"
PAIRS_COMPARED = 500
# With no name, fewer rows than this can be equal by chance.
FEWEST_EQUAL_ROWS = 20
# What is assumed before any evidence: how many students have two ids, and how often the two rows agree in a
# column, or in one that identifies a person.
SHARE_DUPLICATED = 0.0005
AGREEMENT, AGREEMENT_OF_IDENTIFIER = 0.95, 0.98
# Where there are no more pairs than this for each student, any pair that differs in nothing is worth a look.
FEW_PAIRS = 0.02
# A value that more students share says nothing of who is who.
LARGEST_GROUP = 10


@dataclass(frozen=True)
class Reformatting:
    """Stored students whom a file has under other ids."""

    old_ids: list[str]
    new_ids: list[str]
    # Whether the new ids follow from the old, and not only from the students' names and values.
    derived: bool

    def refusal(self, origin: str, from_source: bool) -> BadRecords:
        """Says what has happened, and the ways on."""
        command = "`scorer load sources`" if from_source else "this command"
        carry = (
            f"run {command} with --carry-ids"
            if self.derived
            else "give every old and new id to `scorer merge --file`"
        )
        return BadRecords.with_example(
            f"{origin} has {len(self.old_ids):,} stored students under other ids",
            f"{self.old_ids[0]!r} is {self.new_ids[0]!r}",
            ", so nothing was loaded. "
            "If the export is at fault, as when a spreadsheet drops leading zeros, export it again. "
            f"If the ids have changed for good, {carry}: the students keep their records and history. "
            f"If these are other people, run {command} with --new-students.",
        )


@dataclass(frozen=True)
class Pairing:
    """Keys by which a file's new students may be the stored ones that it lacks."""

    new_keys: pa.Array
    old_keys: pa.Array
    by_id: bool = False
    # Fewer pairs than this can arise by chance.
    fewest: float = 0
    # Whether equal keys are enough, and if not, what is presumed where the students' values cannot tell.
    proof: bool = False
    presumed: bool = True


def people_in(rows: Rows, chosen: np.ndarray, identifiers: bool = False) -> pa.Table:
    """The ids, names and values of some of a students' file's rows."""
    columns = {
        "[id]": rows.keys["student_id"],
        **(rows.attributes or {}),
        **(rows.identifiers if identifiers else {}),
    }
    if "name" in rows.columns and rows.columns["name"].null_count < len(rows.columns["name"]):
        columns[NAME] = rows.columns["name"]
    table = pa.table(columns).take(chosen)
    plain = [
        field.with_type(pa.string()) if pa.types.is_dictionary(field.type) else field
        for field in table.schema
    ]
    return with_plain_names(table.cast(pa.schema(plain)))


def stored_people(connection: Connection, ids: pa.Array, like: pa.Table) -> pa.Table:
    """These stored students, in order, with the columns of another table of people."""
    names = [name for name in like.column_names if name not in ("[id]", NAME)]
    # A column that was loaded as another kind has nothing to compare.
    number = "CASE WHEN jsonb_typeof(attributes -> {0}) = 'number' THEN attributes ->> {0} END"
    values = [
        sql.SQL(number if pa.types.is_floating(like[name].type) else "attributes ->> {0}").format(
            name.replace("%", "%%")
        )
        for name in names
    ]
    types = {"[id]": pa.string(), NAME: pa.string()} | {name: like[name].type for name in names}
    statement = query("identities.described").format(
        values=sql.SQL("").join(sql.SQL(", ") + each for each in values)
    )
    table = copy_out(connection, statement, types, [ids.to_pylist()])
    return with_plain_names(
        table.take(pc.index_in(ids, table["[id]"].combine_chunks())).select(like.column_names)
    )


def with_plain_names(people: pa.Table) -> pa.Table:
    """Names without case, accents or punctuation, and with "Li, Bo" as "bo li"."""
    if NAME not in people.column_names:
        return people
    names = pc.replace_substring_regex(pc.utf8_lower(people[NAME]), r"^([^,]*),(.*)$", r"\2 \1")
    names = pc.replace_substring_regex(pc.utf8_normalize(names, "NFKD"), r"[^\pL\pN]+", "")
    return people.set_column(
        people.column_names.index(NAME), NAME, pc.if_else(pc.equal(names, ""), None, names)
    )


def stored_names(connection: Connection, ids: pa.Array) -> pa.Array:
    table = copy_out(connection, query("identities.names"), {"[id]": pa.string(), NAME: pa.string()})
    return with_plain_names(table.take(pc.index_in(ids, table["[id]"].combine_chunks())))[
        NAME
    ].combine_chunks()


def find_reformatting(connection: Connection, rows: Rows) -> Reformatting | None:
    """Pairs a students' file's new ids with the stored ids that it lacks, if many are the same people."""
    stored = Roster(connection).ids
    in_file = rows.keys["student_id"].take(rows.chosen).dictionary_decode()
    is_new = pc.invert(pc.is_in(in_file, stored)).to_numpy(zero_copy_only=False)
    missing = stored.filter(pc.invert(pc.is_in(stored, in_file)))
    if min(is_new.sum(), len(missing)) < 2:
        return None
    new = people_in(rows, rows.chosen[is_new])
    for pairing in pairings(connection, new, missing):
        found = only_match(unshared(pairing.new_keys), pairing.old_keys)
        paired, old_ids = new.filter(found.is_valid()), missing.take(found.drop_null())
        if is_many(len(paired), len(in_file)) and len(paired) >= pairing.fewest:
            same = pairing.proof or are_same_people(connection, paired, old_ids)
            if pairing.presumed if same is None else same:
                return Reformatting(old_ids.to_pylist(), paired["[id]"].to_pylist(), pairing.by_id)
    return None


def pairings(connection: Connection, new: pa.Table, missing: pa.Array) -> Iterator[Pairing]:
    """The ways to pair new and missing students, from the surest."""
    ids = new["[id]"].combine_chunks()
    yield Pairing(bare_form(ids), bare_form(missing), by_id=True, proof=True)
    # A17 and B17 may well be of two cohorts.
    lettered = [pc.match_substring_regex(each, r"\pL").true_count > len(each) / 2 for each in (ids, missing)]
    yield Pairing(number_in(ids), number_in(missing), by_id=True, presumed=not all(lettered))
    half = max(MANY_REFORMATTED, len(new) / 2)
    if NAME in new.column_names:
        yield Pairing(new[NAME].combine_chunks(), stored_names(connection, missing), fewest=half)
    if new.num_columns > 1 and 2 * len(new) >= len(missing) >= FEWEST_EQUAL_ROWS:
        old = stored_people(connection, missing, new)
        yield Pairing(whole_row(new), whole_row(old), fewest=max(half, len(missing) / 2), proof=True)


def bare_form(ids: pa.Array) -> pa.Array:
    """Without case, punctuation, a mail domain or leading zeros."""
    plain = pc.replace_substring_regex(pc.utf8_lower(ids), r"@.*|[^\pL\pN]+", "")
    return pc.replace_substring_regex(pc.utf8_ltrim(plain, "0"), r"(\pL)0+", r"\1")


def number_in(ids: pa.Array) -> pa.Array:
    digits = pc.utf8_ltrim(pc.replace_substring_regex(ids, r"[^0-9]+", ""), "0")
    return pc.if_else(pc.match_substring_regex(ids, "[0-9]"), digits, None)


def whole_row(people: pa.Table) -> pa.Array:
    return pa.array(pd.util.hash_pandas_object(people.drop_columns("[id]").to_pandas(), index=False))


def are_same_people(connection: Connection, new: pa.Table, old_ids: pa.Array) -> bool | None:
    """Whether the pairs' values agree far more than other students' do. None if the values cannot tell."""
    sample = np.unique(np.linspace(0, len(new) - 1, PAIRS_COMPARED).astype(int))
    here = new.take(sample).drop_columns("[id]").to_pandas()
    there = stored_people(connection, old_ids.take(sample), new).drop_columns("[id]").to_pandas()
    agreement = chance = compared = 0.0
    for name in here:
        both = here[name].notna() & there[name].notna()
        agreement += (here[name][both] == there[name][both]).sum()
        chance += here[name][both].map(there[name][both].value_counts(normalize=True)).sum()
        compared += both.sum()
    if compared - chance < len(sample) / 4:
        return None
    return bool(agreement - chance > 0.6 * (compared - chance))


def note_duplicates(connection: Connection, rows: Rows) -> list[list[str]]:
    """Stores and returns the likely duplicates among a file's students and their stored namesakes."""
    people = people_in(rows, rows.chosen, identifiers=True)
    if not len(people) or (NAME not in people.column_names and not rows.identifiers):
        return []
    in_file, stored = people["[id]"].combine_chunks(), Roster(connection).ids
    if NAME in people.column_names and len(stored) > len(in_file):
        others = stored.filter(pc.invert(pc.is_in(stored, in_file)))
        namesakes = others.filter(pc.is_in(stored_names(connection, others), people[NAME], skip_nulls=True))
        people = pa.concat_tables([people, stored_people(connection, namesakes, people)])
    found = alike(people, [name for name in (NAME, *rows.identifiers) if name in people.column_names])
    known = stored_duplicates(connection)
    judged = set(
        pc.filter(
            in_file, pc.is_in(in_file, pa.array([i for ids in known for i in ids], pa.string()))
        ).to_pylist()
    )
    if outdated := [each for ids in known if ids not in found and judged.issuperset(ids) for each in ids]:
        connection.execute(query("identities.forget_duplicates"), [outdated])
    if fresh := [(each, number) for number, ids in enumerate(found, 1) if ids not in known for each in ids]:
        connection.execute(query("identities.add_duplicates"), list(map(list, zip(*fresh, strict=True))))
    return found


def alike(people: pa.Table, identifiers: list[str]) -> list[list[str]]:
    """The groups of ids that are likely to be one person's, among rows that share an identifier."""
    # Each value as a number from 1, and 0 for a blank.
    codes = {
        name: people[name].combine_chunks().dictionary_encode().indices.fill_null(-1).to_numpy() + 1
        for name in people.column_names[1:]
    }
    groups: dict[int, set[int]] = {}
    for anchor in identifiers:
        for one, other in likely_pairs(codes, anchor, identifiers).tolist():
            group = groups.get(one, {one}) | groups.get(other, {other})
            groups |= dict.fromkeys(group, group)
    distinct = {min(group): group for group in groups.values()}
    return sorted(sorted(people["[id]"].take(list(group)).to_pylist()) for group in distinct.values())


def likely_pairs(codes: dict[str, np.ndarray], anchor: str, identifiers: list[str]) -> np.ndarray:
    """Weighs the pairs of rows that share the anchor's value by their other columns (Fellegi and Sunter).

    The more pairs share a value of the anchor, the less that says.
    """
    values, people = codes[anchor], len(codes[anchor])
    sizes = np.bincount(values)
    sizes[0] = 0
    rows = np.flatnonzero((sizes[values] > 1) & (sizes[values] <= LARGEST_GROUP))
    rows = rows[np.argsort(values[rows], kind="stable")]
    near = np.concatenate([np.column_stack([rows[:-gap], rows[gap:]]) for gap in range(1, LARGEST_GROUP)])
    pairs = near[values[near[:, 0]] == values[near[:, 1]]]
    sharing = max(1, (sizes * (sizes - 1) // 2).sum())
    log_odds = np.full(len(pairs), np.log(SHARE_DUPLICATED * people / sharing))
    differ = np.zeros(len(pairs), bool)
    for name in codes.keys() - {anchor}:
        (first, second), counts = codes[name][pairs].T, np.bincount(codes[name])
        # The chance that a stranger has the same value.
        by_chance = (counts[first] - 1).clip(1) / (people - counts[0] + 2)
        usual = AGREEMENT_OF_IDENTIFIER if name in identifiers else AGREEMENT
        filled = (first > 0) & (second > 0)
        weight = np.where(first == second, usual / by_chance, (1 - usual) / (1 - by_chance).clip(1 - usual))
        log_odds += np.where(filled, np.log(weight), 0)
        differ |= filled & (first != second)
    return pairs[(log_odds > 0) | (~differ & (sharing <= 1 + FEW_PAIRS * people))]


def stored_duplicates(connection: Connection) -> list[list[str]]:
    """The groups of ids that are likely to be one person's, and have not been merged."""
    return [ids for (ids,) in connection.execute(query("identities.duplicates"))]


def duplicate_findings(connection: Connection) -> list[Finding]:
    """Tells of tonight's students who seem to have two ids. One who is listed twice needs a person."""
    ((scored, listed),) = connection.execute(query("identities.scored_duplicates"))
    if not scored:
        return []
    message = (
        f"Current students who seem to have two ids: {scored:,}, of whom {listed:,} hold two places "
        "on the list. `scorer merge` shows them, and joins them."
    )
    return [Finding("duplicate_ids", "students", message, "act" if listed else "note")]
