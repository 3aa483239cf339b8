"""Twenty kills spread over a run, one at each of its writes, a Postgres restart, and two runs at once.

A reader polls throughout. Run as `python -m tests.benchmarks.recovery [direct|pgbouncer]`.
"""

import sys
import tempfile
import time
from contextlib import nullcontext
from pathlib import Path

from scorer.demo.college import simulate_college
from scorer.store.cluster import SUPERUSER
from tests.commands import Cli
from tests.fixtures.college import Site, load_college
from tests.recovery import Reader, held_before_writing, outdate_every_score, running
from tests.servers import Databases, behind_pgbouncer, throwaway_cluster

STUDENTS = 300
KILLS = 20
WRITES = ("model_versions", "predictions", "reasons", "listings", "drift", "fairness")


def published(site):
    return site.query("SELECT run_id FROM scorer.published_run")[0][0]


def run_for(site, seconds=None):
    """Kills a run that long after it has begun. Returns how long it lived, and whether it published."""
    before = published(site)
    with running(site.cli, "run") as process:
        assert any(", as of " in line for line in process.stderr), "The run did not begin"
        began = time.monotonic()
        if seconds is None:
            assert any("Published" in line for line in process.stderr), "The run failed"
        else:
            time.sleep(seconds)
            process.kill()
        lived = time.monotonic() - began
    if has_published := published(site) != before:
        outdate_every_score(site.cli.folder)
    return lived, has_published


def disturb(site, cluster):
    outdate_every_score(site.cli.folder)
    length, _ = run_for(site)
    print(f"A run that trains and rewrites every score takes {length:.1f} s")

    too_late = 0
    for kill in range(KILLS):
        while run_for(site, length * (kill + 0.5) / KILLS)[1]:
            too_late += 1
            length *= 0.95
    print(f"{KILLS} runs killed at even intervals ({too_late} more had published first)")

    for table in WRITES:
        with held_before_writing(site.url, table) as wait_for_run, running(site.cli, "run") as process:
            wait_for_run()
            process.kill()
    run_for(site)
    print(f"{len(WRITES)} runs killed as they came to write a table; the next succeeded")

    with held_before_writing(site.url, "drift") as wait_for_run, running(site.cli, "run") as process:
        wait_for_run()
        cluster.stop("immediate")
        cluster.start()
        assert process.wait() == 1
    run_for(site)
    print("Postgres crashed and restarted in mid-run: that run exited with 1, and the next succeeded")

    with running(site.cli, "run") as first, running(site.cli, "run") as second:
        codes = sorted([first.wait(), second.wait()])
    assert codes[0] == 0
    print(f"Two runs at once exited with {codes}")


def measure(route):
    print(f"\n{route}, {STUDENTS} simulated students")
    college = simulate_college(STUDENTS)
    with throwaway_cluster() as cluster, tempfile.TemporaryDirectory() as folder:
        cluster.start()
        direct = Databases(cluster.url("postgres", SUPERUSER)).new()
        load_college(direct, college)
        Path(folder, "scorer.toml").write_text(college.config_text, "utf-8")
        with (behind_pgbouncer if route == "pgbouncer" else nullcontext)(direct) as url:
            site = Site(direct, college, Cli(url, Path(folder)))
            site.cli.ok("run")
            with Reader(url) as reader:
                disturb(site, cluster)
        runs = dict(site.query("SELECT status, count(*) FROM scorer.runs GROUP BY 1"))
        [(overlaps,)] = site.query(
            """
            SELECT count(*) FROM scorer.runs a JOIN scorer.runs b ON a.run_id < b.run_id
            WHERE a.status = 'succeeded' AND b.started_at < a.finished_at
            """
        )
    assert "running" not in runs
    assert overlaps == 0
    print(f"Runs: {runs}. None overlapped.")
    print(f"{len(reader.readings)} readings saw {len(reader.runs_seen)} runs, each whole and unchanging")


if __name__ == "__main__":
    for chosen in sys.argv[1:] or ["direct", "pgbouncer"]:
        measure(chosen)
