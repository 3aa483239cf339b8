"""What a load did."""

from dataclasses import dataclass, field


@dataclass
class LoadReport:
    kind: str
    added: int = 0
    changed: int = 0
    unchanged: int = 0
    removed: int = 0
    # Rows that repeat another, and were kept once.
    repeated: int = 0
    # Rows of erased students, which were skipped.
    erased: int = 0
    # Other rows that were skipped, counted by the reason.
    skipped: dict[str, int] = field(default_factory=dict)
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
        return self.added + self.changed + self.removed

    @property
    def summary(self) -> str:
        counts = [f"{self.added:,} added", f"{self.changed:,} changed", f"{self.unchanged:,} unchanged"]
        rare = {
            "removed": self.removed,
            "repeated and kept once": self.repeated,
            "of erased students skipped": self.erased,
        } | {f"{why} skipped": count for why, count in self.skipped.items()}
        counts += [f"{count:,} {what}" for what, count in rare.items() if count]
        return f"{self.kind}: {', '.join(counts)}"
