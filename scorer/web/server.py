"""Listens for browsers."""

import ipaddress
import logging
import signal
import threading
import webbrowser
from contextlib import suppress
from typing import Any
from urllib.parse import urlsplit

import psycopg
from waitress import create_server

from scorer.errors import ScorerError
from scorer.progress import log
from scorer.store.connection import connect, open_database
from scorer.web.app import LARGEST_REQUEST, create_app
from scorer.web.logins import check_server
from scorer.web.single_sign_on import check_web_login, provider_from_environment

LOOPBACK_NAMES = ["localhost", "127.0.0.1", "[::1]"]


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def check_schema(url: str) -> None:
    """Only where the URL holds the owner's credentials, which the pages do not need."""
    try:
        connect(url).close()
    except ScorerError:
        return
    with suppress(psycopg.errors.InsufficientPrivilege):
        open_database(url).close()


def serve(url: str, host: str, port: int, public_url: str | None, open_browser: bool = False) -> None:
    """Serves the pages until SIGTERM or Ctrl-C."""
    public = urlsplit(public_url or "")
    if public_url and not (public.scheme == "https" and public.hostname):
        raise ScorerError("--public-url must be an https:// address, such as https://risk.example.edu.")
    check_schema(url)
    check_server(url)
    if provider := provider_from_environment():
        check_web_login(url)
    # On loopback, a request for another name comes from a site that has pointed its own at this machine.
    names = [*LOOPBACK_NAMES, host, public.hostname or host] if is_loopback(host) else None
    app = create_app(url, names, public_url, provider)
    # Compiled now, so that the first visitor does not wait for it.
    for template in app.jinja_env.list_templates():
        app.jinja_env.get_template(template)
    proxy: dict[str, Any] = {}
    if public_url:
        proxy = {"trusted_proxy": "*", "trusted_proxy_headers": "x-forwarded-for", "url_scheme": "https"}
        proxy["url_prefix"] = public.path.rstrip("/")
    elif not is_loopback(host):
        log.warning("Passwords and students' data will cross the network unencrypted. See --public-url.")
    try:
        server: Any = create_server(
            app, host=host, port=port, threads=8, ident=None, max_request_body_size=LARGEST_REQUEST, **proxy
        )
    except (OSError, ValueError) as error:
        raise ScorerError(
            f"Cannot listen on {host}:{port} ({error}). Choose another --host or --port."
        ) from None
    logging.getLogger("waitress.queue").setLevel(logging.ERROR)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    port = server.effective_listen[0][1] if hasattr(server, "effective_listen") else server.effective_port
    address = public_url or f"http://{f'[{host}]' if ':' in host else host}:{port}"
    print(f"Serving at {address}", flush=True)
    print("`scorer users` lists who can sign in, and adds people. Ctrl-C stops the server.", flush=True)
    if open_browser:
        # Some browsers do not return until they are closed.
        threading.Thread(target=webbrowser.open, args=[address], daemon=True).start()
    server.run()
