"""Time and memory that `scorer load` takes to refuse oversized input: `python -m tests.benchmarks.limits`."""

import gzip
import io
import tempfile
import zipfile
from itertools import chain, repeat
from pathlib import Path

import pandas as pd

from tests.benchmarks.timing import time_module
from tests.fixtures.loading import SAMPLES
from tests.reading import edited, ods_of, xlsx
from tests.servers import temporary_databases

NAMES = ["student_id", "name", "region", "bursary", "income", "entry_score"]
ROW = ["1", "Ann", "North", "no", "1", "7"]
HEADER, LINE = (",".join(cells).encode() + b"\n" for cells in (NAMES, ROW))
MEGABYTE = 1 << 20


def parquet(name):
    return pd.DataFrame([[ROW[0], name, *ROW[2:]]], columns=NAMES).to_parquet(compression="zstd")


def padded_workbook(megabytes):
    output = io.BytesIO(xlsx([NAMES, ROW]))
    with (
        zipfile.ZipFile(output, "a", zipfile.ZIP_DEFLATED) as archive,
        archive.open("xl/more.xml", "w") as part,
    ):
        part.writelines(repeat(b" " * MEGABYTE, megabytes))
    return output.getvalue()


STRAY = b'<row r="1048576"><c r="AU1048576"><v>1</v></c></row></sheetData>'
REPEATED = (
    '<table:table-row table:number-rows-repeated="1000000"><table:table-cell office:value-type="float" '
    'office:value="1" table:number-columns-repeated="1000"/></table:table-row>'
)
# Each gives the file's bytes in pieces.
INPUTS = {
    "A line of 1 GB": lambda: chain([HEADER], repeat(b"x" * MEGABYTE, 1024)),
    "300 MB of commas": lambda: repeat(b"," * MEGABYTE, 300),
    "300 MB of short empty rows": lambda: chain([HEADER], repeat(b",,,,,,,\n" * (MEGABYTE // 8), 300)),
    "300 MB of long empty rows": lambda: repeat(b"," * (MEGABYTE - 1) + b"\n", 300),
    "A gzip of 3 GB": lambda: chain([gzip.compress(HEADER)], repeat(gzip.compress(LINE * 500_000), 320)),
    "A Parquet value of 10 MB": lambda: [parquet("x" * 10 * MEGABYTE)],
    "A workbook of 200 MB of spaces": lambda: [padded_workbook(200)],
    "A stray cell": lambda: [
        edited(xlsx([NAMES, ROW]), "sheet1.xml", lambda xml: xml.replace(b"</sheetData>", STRAY))
    ],
    "A billion ODS cells": lambda: [ods_of(REPEATED)],
}


def main():
    with temporary_databases() as databases, tempfile.TemporaryDirectory() as folder:
        url = databases.new()
        for name, pieces in INPUTS.items():
            with Path(folder, "input").open("wb") as file:
                file.writelines(pieces())
            command = ("load", "students", "input", "--config", SAMPLES / "scorer.toml")
            timing = time_module("scorer", *command, url=url, folder=folder, exit_code=1)
            print(
                f"{name}: {timing.seconds:.1f} s, {timing.peak_gb:.2f} GB\n  {timing.log.strip()}", flush=True
            )


if __name__ == "__main__":
    main()
