"""Runs that are killed or that collide. tests/benchmarks/recovery.py does the same at length."""

from contextlib import nullcontext
from dataclasses import replace
from unittest.mock import patch

import pytest

from tests.recovery import Reader, held_before_writing, outdate_every_score, running


@pytest.mark.parametrize("route", ["direct", "pgbouncer"])
def test_a_killed_run_publishes_nothing_and_needs_no_clean_up(small_site, route, request):
    site = small_site
    outdate_every_score(site.cli.folder)
    through = request.getfixturevalue("pooled") if route == "pgbouncer" else nullcontext
    with through(site.url) as url, Reader(url) as reader:
        cli = replace(site.cli, url=url)
        # By then the new champion, the scores and the list are written.
        with held_before_writing(site.url, "drift") as wait_for_run, running(cli, "run") as first:
            wait_for_run()
            with patch("scorer.store.lock.USUAL_WAIT_SECONDS", 0.1):
                second = cli("run")
            first.kill()
        assert second.exit_code == 1
        assert "Another run is in progress" in second.stderr
        cli.ok("run")
    assert reader.runs_seen == [1, 3]
    assert site.query("SELECT status FROM scorer.runs ORDER BY run_id") == [
        ("succeeded",),
        ("failed",),
        ("succeeded",),
    ]
    assert site.query("SELECT students_changed = students_scored FROM scorer.published_run") == [(True,)]
