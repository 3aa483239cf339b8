"""The product beside its peers, for accuracy and speed: python -m tests.benchmarks FOLDER [PART...].

It needs the `benchmarks` extra and the public data. Each part's output is also kept in FOLDER.
"""

import argparse
import os
import platform
import subprocess
import sys
from pathlib import Path

PARTS = ("quality", "scoring", "loading", "activity", "readers", "scale", "direction", "deans")


def run_part(part, folder):
    """In a process of its own, so that one part's memory and threads cannot slow the next."""
    command = [
        sys.executable,
        "-u",
        "-m",
        f"tests.benchmarks.{part}",
        *([folder] if part == "quality" else []),
    ]
    with (
        subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process,
        (folder / f"{part}.txt").open("w", encoding="utf-8") as kept,
    ):
        for line in process.stdout:
            print(line, end="", flush=True)
            kept.write(line)
    return process.returncode == 0


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"of {', '.join(PARTS)}; by default all")
    options = parser.parse_args()
    if unknown := set(options.parts) - set(PARTS):
        parser.error(f"no such part: {', '.join(sorted(unknown))}")
    options.folder.mkdir(parents=True, exist_ok=True)
    print(f"{os.cpu_count()} cores, {platform.platform()}, Python {platform.python_version()}", flush=True)
    if failed := [part for part in options.parts or PARTS if not run_part(part, options.folder)]:
        sys.exit(f"Failed: {', '.join(failed)}")


if __name__ == "__main__":
    main()
