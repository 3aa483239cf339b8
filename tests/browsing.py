"""Visits the web pages, in this process or through a running `scorer serve`."""

import logging
import re
import threading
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


@contextmanager
def listening(app, port=0, tls=None):
    """The address of a WSGI app that a thread of this process serves. It is quicker than `serving`."""
    from werkzeug.serving import make_server

    logging.getLogger("werkzeug").setLevel(logging.ERROR)
    server = make_server("127.0.0.1", port, app, threaded=True, ssl_context=tls)
    threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
    try:
        yield f"{'https' if tls else 'http'}://127.0.0.1:{server.port}"
    finally:
        server.shutdown()


def sign_in(page, login, password):
    """Fills in the sign-in page that a Playwright page shows."""
    page.get_by_label("Login", exact=True).fill(login)
    page.get_by_label("Password", exact=True).fill(password)
    page.get_by_role("button", name="Sign in").click()
    page.get_by_role("button", name="Sign out").wait_for()
