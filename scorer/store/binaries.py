"""Finds the Postgres server's programs, which are seldom on PATH."""

import re
import shutil
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

from scorer.errors import ScorerError

OLDEST_VERSION = 15
SYSTEM_FOLDERS = (
    "usr/lib/postgresql/*/bin",
    "usr/pgsql-*/bin",
    "opt/homebrew/opt/postgresql*/bin",
    "usr/local/opt/postgresql*/bin",
)


def server_folders() -> Iterator[Path]:
    if pg_config := shutil.which("pg_config"):
        yield Path(subprocess.run([pg_config, "--bindir"], capture_output=True, text=True).stdout.strip())
    if initdb := shutil.which("initdb"):
        yield Path(initdb).resolve().parent
    for pattern in SYSTEM_FOLDERS:
        yield from sorted(Path("/").glob(pattern), reverse=True)
    # Where `make install` puts conda-forge's build, for a user who cannot install system packages.
    yield Path(sys.prefix, "tools", "bin")


def major_version(folder: Path) -> int:
    """0 where the folder holds no server."""
    if not (folder.is_absolute() and (folder / "postgres").is_file()):
        return 0
    banner = subprocess.run([folder / "postgres", "--version"], capture_output=True, text=True, cwd="/")
    found = re.search(r"\d+", banner.stdout)
    return int(found[0]) if found else 0


def server_programs(version: int | None = None) -> Path:
    """The folder of a supported server. Existing data needs the major `version` that wrote it."""
    for folder in server_folders():
        found = major_version(folder)
        if found >= OLDEST_VERSION and version in (None, found):
            return folder
    wanted = f"Postgres {version}, which wrote its data" if version else f"Postgres {OLDEST_VERSION} or newer"
    raise ScorerError(
        f"The private cluster needs {wanted}. Install it (`apt-get install postgresql`, "
        "`dnf install postgresql-server`, `brew install postgresql@17` or conda-forge's `postgresql`), "
        "or set SCORER_DATABASE_URL to a server that you have."
    )
