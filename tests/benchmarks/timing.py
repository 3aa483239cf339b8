"""Times whole commands, start-up included."""

import os
import subprocess
import sys
import tempfile
import time
from typing import NamedTuple

from tests.shared_data import CHECKOUT


class Timing(NamedTuple):
    seconds: float
    peak_gb: float
    log: str


# A fresh interpreter starts the command, since a child's peak memory begins at that of its parent.
MEASURE = """
import resource, subprocess, sys
code = subprocess.call(sys.argv[1:], stdout=subprocess.DEVNULL)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
sys.exit(code)
"""


def time_module(module, *arguments, url, folder, exit_code=0):
    environment = os.environ | {"SCORER_DATABASE_URL": url, "PYTHONPATH": str(CHECKOUT)}
    command = [sys.executable, "-S", "-c", MEASURE, sys.executable, "-m", module, *map(str, arguments)]
    with tempfile.TemporaryFile("w+") as log:
        started = time.perf_counter()
        done = subprocess.run(command, cwd=folder, env=environment, stdout=subprocess.PIPE, stderr=log)
        seconds = time.perf_counter() - started
        log.seek(0)
        text = log.read()
    assert done.returncode == exit_code, text
    return Timing(seconds, int(done.stdout) / (1e9 if sys.platform == "darwin" else 1e6), text)


def time_scorer(*arguments, url, folder):
    return time_module("scorer", *arguments, url=url, folder=folder)
