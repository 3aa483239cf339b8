"""Visits the web pages, in this process or through a running `scorer serve`."""

import re
from contextlib import contextmanager
from pathlib import Path

from tests.commands import Cli


def csrf_token(page):
    return re.search(r'name="csrf" value="(.+?)"', page)[1]


class Visitor:
    def __init__(self, app):
        self.app, self.client = app, app.test_client()
        self.get = self.client.get

    def post(self, path, **form):
        return self.client.post(path, data={"csrf": csrf_token(self.get("/sign-in").text)} | form)

    def sign_in(self, login, password):
        return self.post("/sign-in", login=login, password=password)

    def students(self, path):
        """The numbers of the invented students that a page links to, in order."""
        return [int(found) for found in re.findall(r'href="/student\?id=(\d+)"', self.get(path).text)]


@contextmanager
def serving(url, *options):
    """The address of a server that lasts the block."""
    with Cli(url, Path.cwd()).start("serve", "--port", "0", *options) as server:
        try:
            line = server.stdout.readline()
            assert line, server.stderr.read()
            yield line.split()[-1]
        finally:
            server.terminate()
