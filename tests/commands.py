"""Runs the real `scorer` command, for tests and benchmarks."""

import io
import logging
import os
import subprocess
import sys
from contextlib import chdir, redirect_stderr, redirect_stdout
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple
from unittest.mock import patch


class Result(NamedTuple):
    exit_code: int
    stdout: str
    stderr: str


@dataclass
class Cli:
    """`url` becomes SCORER_DATABASE_URL. With None, the command uses the private cluster in SCORER_HOME."""

    url: str | None
    folder: Path
    variables: dict[str, str] = field(default_factory=dict)

    def environment(self):
        inherited = {name: value for name, value in os.environ.items() if name != "SCORER_DATABASE_URL"}
        return inherited | ({"SCORER_DATABASE_URL": self.url} if self.url else {}) | self.variables

    def __call__(self, *arguments):
        """Runs in this process. An error that a user would see as a traceback is raised."""
        from scorer.cli import main

        stdout, stderr = (io.TextIOWrapper(io.BytesIO(), "utf-8", write_through=True) for _ in range(2))
        code = 0
        with (
            patch.dict(os.environ, self.environment(), clear=True),
            patch.object(sys, "argv", ["scorer", *map(str, arguments)]),
            patch.object(sys, "stdin", io.StringIO()),
            patch.object(logging.getLogger("scorer"), "handlers", []),
            chdir(self.folder),
            redirect_stdout(stdout),
            redirect_stderr(stderr),
        ):
            try:
                main()
            except SystemExit as stop:
                code = stop.code or 0
        if isinstance(code, str):
            print(code, file=stderr)
            code = 1
        return Result(code, stdout.buffer.getvalue().decode(), stderr.buffer.getvalue().decode())

    def ok(self, *arguments):
        """The output of a command that must succeed."""
        result = self(*arguments)
        assert result.exit_code == 0, result.stderr
        return result.stdout

    def start(self, *arguments, **options):
        """Starts a process, which the caller must end. `options` go to Popen."""
        streams = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        command = [sys.executable, "-m", "scorer", *map(str, arguments)]
        return subprocess.Popen(
            command, cwd=self.folder, env=self.environment(), text=True, **streams | options
        )

    def subprocess(self, *arguments, timeout=300):
        """Runs in a process of its own, to the end."""
        with self.start(*arguments) as process:
            try:
                stdout, stderr = process.communicate(timeout=timeout)
            finally:
                process.kill()
        return Result(process.returncode, stdout, stderr)
