"""Times each family's first night: `python -m tests.benchmarks.first_nights NIGHT [FAMILY]...`."""

import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np

from scorer.config.presets import preset_config, preset_text
from scorer.records.loading import load_table, read_table
from scorer.store.connection import connect
from tests.benchmarks.timing import time_scorer
from tests.monitored import midfield_records
from tests.servers import temporary_databases
from tests.shared_data import DATA_DIR
from training.families import family_names

CURRENT_PER_CHECKPOINT = 200


def load_portalegre(url):
    """Some students are made current at each checkpoint, so that the night trains all three models."""
    config = preset_config("portalegre")
    table = read_table(config, "students", DATA_DIR / "portalegre/data.csv")
    order = np.random.default_rng(0).permutation(table.index)
    for position, checkpoint in enumerate(config.target.checkpoints):
        rows = order[position * CURRENT_PER_CHECKPOINT :][:CURRENT_PER_CHECKPOINT]
        later = [name for name in config.columns if not config.is_known(name, checkpoint.name)]
        table.loc[rows, [config.target.column, *later]] = None
    with connect(url) as connection:
        load_table(connection, config, "students", table, "Portalegre")


NIGHTS = {
    "portalegre": ("portalegre", load_portalegre, []),
    "midfield-start": ("midfield", partial(midfield_records, college="b"), ["--as-of", "2016-09-15"]),
    "midfield-end": ("midfield", partial(midfield_records, college="b"), ["--as-of", "2016-12-31"]),
}
SUMMARY = """
    SELECT checkpoint, examples, (metrics ->> 'log_loss')::float,
        (SELECT count(*) FROM student_risk.current_scores AS s WHERE s.checkpoint = versions.checkpoint)
    FROM scorer.model_versions AS versions WHERE status = 'champion' ORDER BY model_version
"""


def main(night="portalegre", *families):
    preset, load, options = NIGHTS[night]
    with temporary_databases() as databases, tempfile.TemporaryDirectory() as folder:
        Path(folder, "scorer.toml").write_text(preset_text(preset), encoding="utf-8")
        loaded = databases.new()
        load(loaded)
        for family in families or family_names():
            url = databases.new(copy_of=loaded)
            timing = time_scorer("run", "--family", family, *options, url=url, folder=folder)
            print(f"{family:<16}{timing.seconds:7.1f} s{timing.peak_gb:6.2f} GB")
            with connect(url) as connection:
                for checkpoint, examples, loss, scored in connection.execute(SUMMARY):
                    print(
                        f"  {checkpoint}: {examples:,} examples, log-loss {loss:.3f}, {scored:,} scored",
                        flush=True,
                    )


if __name__ == "__main__":
    main(*sys.argv[1:])
