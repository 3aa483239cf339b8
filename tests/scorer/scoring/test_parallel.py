"""Nights on a Dask cluster of two worker processes on loopback."""

import os
import signal
import subprocess
import sys
import threading

import numpy as np
import pytest
from distributed import Client

from scorer.errors import ScorerError
from scorer.nightly import nightly_run
from scorer.scoring import scores as scoring
from tests.servers import free_port, wait_until

SCORES = "SELECT student_id, risk FROM student_risk.current_scores ORDER BY student_id"
# Left alone, Dask finds its own address by aiming a socket at a public one.
WITHOUT_DISCOVERY = """
import distributed.utils
distributed.utils._get_ip = lambda *_, **__: "127.0.0.1"
from distributed.cli.{} import main
main()
"""


def on_cluster(config, address):
    return config.model_copy(update={"model": config.model.model_copy(update={"scheduler": address})})


@pytest.fixture
def dask(monkeypatch, tmp_path):
    monkeypatch.setattr(scoring, "SHARD_ROWS", 10)
    port = free_port()
    address = f"tcp://127.0.0.1:{port}"

    def start(program, *arguments):
        local = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
        command = [sys.executable, "-c", WITHOUT_DISCOVERY.format(program), *local, *arguments]
        return subprocess.Popen(command, cwd=tmp_path)

    worker = ["dask_worker", address, "--no-nanny", "--nthreads", "1", "--local-directory", tmp_path]
    processes = [start("dask_scheduler", "--port", str(port)), start(*worker), start(*worker)]
    try:
        with Client(address, timeout=60, set_as_default=False) as client:
            client.wait_for_workers(2, timeout=60)
            yield client
    finally:
        for process in processes:
            process.kill()
            process.wait()


def finished_tasks(client):
    def count(dask_scheduler):
        return {name: prefix.state_counts["memory"] for name, prefix in dask_scheduler.task_prefixes.items()}

    return client.run_on_scheduler(count)


def test_killing_a_worker_in_mid_run_leaves_the_scores_of_a_local_run(dask, new_site):
    local, site = new_site(), new_site(published=False)
    victim = next(iter(dask.run(os.getpid).values()))
    killed = threading.Event()

    def kill_once_scoring():
        wait_until(lambda: finished_tasks(dask).get("score_shard", 0) >= 2)
        os.kill(victim, signal.SIGKILL)
        killed.set()

    killer = threading.Thread(target=kill_once_scoring)
    killer.start()
    nightly_run(site.url, on_cluster(site.config, dask.scheduler.address))
    assert killed.is_set()
    killer.join()

    (ids, risks), (local_ids, local_risks) = (zip(*each.query(SCORES), strict=True) for each in (site, local))
    assert ids == local_ids
    np.testing.assert_allclose(risks, local_risks, atol=1e-6)
    assert site.query("SELECT count(*) FROM scorer.predictions") == [(300,)]
    assert len(finished_tasks(dask)) > 1, "the members were not trained on the cluster"


def test_a_scheduler_that_is_away_fails_the_run_by_name(loaded_college, monkeypatch):
    monkeypatch.setattr("scorer.scoring.parallel.CONNECT_SECONDS", 0.5)
    config = on_cluster(loaded_college.config, f"tcp://127.0.0.1:{free_port()}")
    with pytest.raises(ScorerError, match=r"model\.scheduler"):
        nightly_run(loaded_college.url, config)
