"""Servers on loopback that take what the outputs send: a real ntfy, and a scripted webhook."""

import json
import socketserver
import threading
import time
import urllib.request
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple

from . import needs
from .commands import until
from .servers import HOST, Daemon, accepts, free_port


def fetch(url):
    """Goes through no proxy."""
    with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(url) as answer:
        return answer.read()


class Ntfy(Daemon):
    """An ntfy server that keeps its notices across a restart. A stock one takes no attachments."""

    def __init__(self, stock=False):
        needs.module("apprise")
        super().__init__()
        self.address = f"http://{HOST}:{self.port}"
        attachments = "" if stock else "attachments"
        (self.folder / "server.yml").write_text(f"""
            listen-http: {HOST}:{self.port}
            base-url: {self.address}
            cache-file: cache.db
            attachment-cache-dir: "{attachments}"
            visitor-request-limit-exempt-hosts: {HOST}
        """)
        self.start()

    def start(self):
        self.spawn(needs.program("ntfy"), "serve", "--config", "server.yml")
        until(lambda: accepts(self.port))

    def url(self, topic):
        return f"ntfy://{HOST}:{self.port}/{topic}"

    def notices(self, topic):
        return list(map(json.loads, fetch(f"{self.address}/{topic}/json?poll=1").splitlines()))

    def expect(self, topic, count):
        """Waits for at least `count` notices, and gives all of them."""
        return until(lambda: len(found := self.notices(topic)) >= count and found)


class Post(NamedTuple):
    body: dict
    headers: dict
    status: int
    arrived: float  # on the monotonic clock


class Hook:
    """Records each JSON post. `answer` gives the HTTP status for a post's body.

    Each answer has `page` as its content, and points elsewhere on this server in case it is 3xx.
    """

    def __init__(self, answer=lambda body: 200):
        self.port, self.answer, self.tries = free_port(), answer, []
        self.url = f"http://{HOST}:{self.port}/hook"
        self.page, self._server = b"", None
        self.start()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.stop()

    @property
    def accepted(self):
        return [post.body for post in self.tries if post.status == 200]

    def start(self):
        hook = self

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self):
                body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
                status = hook.answer(body)
                hook.tries.append(Post(body, dict(self.headers), status, time.monotonic()))
                with suppress(OSError):  # the sender may have stopped waiting
                    self.send_response(status)
                    self.send_header("Location", "/elsewhere")
                    self.end_headers()
                    self.wfile.write(hook.page)

            def do_GET(self):
                self.send_response(200)
                self.end_headers()

            def log_message(self, *_):
                pass

        self._server = ThreadingHTTPServer((HOST, self.port), Handler)
        threading.Thread(target=self._server.serve_forever, args=[0.01], daemon=True).start()

    def stop(self):
        if self._server:
            self._server.shutdown()
            self._server.server_close()
            self._server = None


class MailServer(socketserver.ThreadingTCPServer):
    """Notes the recipient of each mail. `answer` gives the SMTP code for an address."""

    daemon_threads = True

    def __init__(self, answer):
        self.recipients = recipients = []

        class Handler(socketserver.StreamRequestHandler):
            def handle(self):
                self.wfile.write(b"220 hello\r\n")
                for line in self.rfile:
                    code = 250
                    if line.lower().startswith(b"rcpt"):
                        code = answer(address := line.decode().strip()[9:-1])
                    elif line.lower().startswith(b"data"):
                        self.wfile.write(b"354 go on\r\n")
                        list(iter(self.rfile.readline, b".\r\n"))
                        recipients.append(address)
                    self.wfile.write(b"%d done\r\n" % code)

        super().__init__((HOST, 0), Handler)
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def url(self, *addresses):
        port = self.server_address[1]
        return f"mailto://{HOST}:{port}?from=us@a.test&to={','.join(addresses)}"
