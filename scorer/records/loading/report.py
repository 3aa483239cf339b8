"""What a load did, and how it is told."""

from collections.abc import Sequence
from dataclasses import dataclass, field

NAMES_SHOWN = 12


@dataclass
class LoadReport:
    """What a load did, in rows. For activity, the first four count daily totals."""

    kind: str
    added: int = 0
    changed: int = 0
    unchanged: int = 0
    removed: int = 0
    # Stored rows that the records lack, and that `replace` would have removed.
    lacking: int = 0
    # Rows that repeat another, and were kept once.
    repeated: int = 0
    # Rows of erased students, which were skipped.
    erased: int = 0
    # Other rows that were skipped, counted by the reason.
    skipped: dict[str, int] = field(default_factory=dict)
    # Scores that are stored, and cannot be used until they have a date.
    undated_scores: int = 0
    # Students who were carried over to new ids.
    carried: int = 0
    # Groups of stored ids that are likely to be one person's.
    duplicates: list[list[str]] = field(default_factory=list)
    # For each column with `labels`, the codes that have none.
    unlabelled: dict[str, list[str]] = field(default_factory=dict)
    # The config's columns that the file lacks, and the file's that the config does not name.
    absent: tuple[str, ...] = ()
    ignored: tuple[str, ...] = ()
    # The kind given to every outcome of a file that has no column for it.
    assumed_kind: str | None = None
    # The encoding, where it had to be guessed.
    guessed_encoding: str | None = None
    # Other kinds of record that followed from the same file.
    implied: list["LoadReport"] = field(default_factory=list)

    @property
    def written(self) -> int:
        """How many stored rows the load added, changed or removed."""
        return self.added + self.changed + self.removed

    @property
    def summary(self) -> str:
        """The counts, in one line. It names no student, so it is fit for a log."""
        counts = [f"{self.added:,} added", f"{self.changed:,} changed", f"{self.unchanged:,} unchanged"]
        rare = {
            "removed": self.removed,
            "carried over to new ids": self.carried,
            "repeated and kept once": self.repeated,
            "of erased students skipped": self.erased,
            "with a score that is not used until it has a graded_on": self.undated_scores,
        } | {f"{why} skipped": count for why, count in self.skipped.items()}
        counts += [f"{count:,} {what}" for what, count in rare.items() if count]
        return f"{self.kind}: {', '.join(counts)}"

    @property
    def notes(self) -> list[str]:
        """What else the user should know. These may name students."""
        notes = []
        if self.lacking:
            notes.append(
                f"Stored rows that the file lacks: {self.lacking:,}. They were kept. "
                "If the file is a full export, load it with --replace to remove them."
            )
        if self.duplicates:
            groups = some([" and ".join(ids) for ids in self.duplicates], "; ")
            notes.append(
                f"Likely to be one person: {groups}. If so, join the ids with `scorer merge OLD NEW`."
            )
        for name, codes in self.unlabelled.items():
            notes.append(f'Codes of "{name}" that are not in its `labels`: {some(codes)}')
        if self.assumed_kind:
            notes.append(f'The file gives no kind, so every row is read as "{self.assumed_kind}".')
        if self.absent:
            notes.append(f"Not in the file, so left as stored: {some(self.absent)}")
        if self.ignored:
            notes.append(f"Not in the config, so not stored: {some(self.ignored)}")
        if self.guessed_encoding:
            notes.append(f"Read as {self.guessed_encoding}. If accents look wrong, set records.encoding.")
        return notes

    def __str__(self) -> str:
        lines = [self.summary, *(f"  {note}" for note in self.notes)]
        return "\n".join([*lines, *(implied.summary for implied in self.implied)])


def some(names: Sequence[str], separator: str = ", ") -> str:
    """The first few names, and how many more there are."""
    more = f" and {len(names) - NAMES_SHOWN:,} more" if len(names) > NAMES_SHOWN else ""
    return separator.join(names[:NAMES_SHOWN]) + more
