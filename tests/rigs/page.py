"""The page's server with and without a listener, a plain HTTP client, and real browsers."""

import http.client
import itertools
import json
import os
import re
import threading
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple
from urllib.parse import urlsplit

import numpy as np

from mclnn.stream.command.arguments import Arguments
from mclnn.stream.command.run import ListenerRun
from mclnn.stream.controls import Controls
from mclnn.stream.data_folder import with_data_folder
from mclnn.stream.links import Links
from mclnn.stream.messages import Event
from mclnn.stream.outputs.output import Output
from mclnn.stream.settings import load_settings
from mclnn.stream.snapshot import Setup, Snapshot, SourceSetup, SourceSnapshot

from . import histories, needs, sounds
from .commands import until
from .servers import free_port

DEADLINE_SECONDS = 90
# Without these, Chromium calls its maker's hosts at every start.
CHROMIUM_FLAGS = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]


class Answer(NamedTuple):
    status: int
    headers: http.client.HTTPMessage
    content: bytes

    @property
    def json(self):
        return json.loads(self.content)


def open_request(url, path, body=None, method=None, **headers):
    """The response, not yet read. A `body` is posted, as JSON unless it is bytes."""
    headers = {name.replace("_", "-"): value for name, value in headers.items()}
    if body is not None:
        headers.setdefault("content-type", "application/json")
        body = body if isinstance(body, bytes) else json.dumps(body)
    connection = http.client.HTTPConnection(urlsplit(url).netloc, timeout=DEADLINE_SECONDS)
    method = method or ("GET" if body is None else "POST")
    # With "close", the response owns the socket, and closing it hangs up.
    connection.request(method, path, body, headers | {"connection": "close"})
    return connection.getresponse()


def ask(url, path, body=None, method=None, **headers):
    with open_request(url, path, body, method, **headers) as response:
        return Answer(response.status, response.headers, response.read())


def feed_messages(response):
    """Each of the live feed's messages, as its kind and its data."""
    for line in response:
        if line.startswith(b"event: "):
            yield line.split()[1].decode(), json.loads(next(response).removeprefix(b"data: "))


class Site:
    """A page that is being served. It has a `url`, `settings`, and the path of its `history`."""

    def ask(self, *arguments, **headers):
        return ask(self.url, *arguments, **headers)

    def keep(self, label, began, samples=None, **fields):
        """Stores an event, with a clip if there are `samples`, and gives its id."""
        start, end = histories.event(label, began, **fields)
        if samples is not None:
            clip = sounds.save(Path(histories.clip_file(self.settings.clips.folder)), samples)
            end = replace(end, clip=str(clip))
        histories.store(self.history, [(start, end)])
        return end.id


class Household(Site, Output):
    """A whole listener in this process, with its page and the source "hall", which is a pipe."""

    name = "test"

    def __init__(self, settings="", **arguments):
        needs.module("starlette")
        self.events, self.settings, self.url = [], None, f"http://127.0.0.1:{free_port()}"
        self.config = Path("my.toml")
        self.config.write_text(
            f"# My settings\nlost_after_seconds = 3600\nweb.folder = 'data'\n{settings}\n\n"
            f"[[sources]]\nname = 'hall'\ninput = 'hall'\nraw = '{sounds.RAW[1]}'\n"
        )
        os.mkfifo("hall")
        port = self.url.rpartition(":")[2]
        self._run = ListenerRun(Arguments(config=self.config, web=port, **arguments), self)
        self._thread = threading.Thread(target=self._run.listen)

    def __enter__(self):
        self._thread.start()
        self._pipe = Path("hall").open("wb", 0)
        until(lambda: self.settings)
        self.history, self.links = (
            Path(self.settings.history.file),
            Links.of_page(self.settings.web),
        )
        return self

    def __exit__(self, *_):
        self._run.controls.stop()
        self._thread.join()
        self._pipe.close()

    def configure(self, setup):
        self.settings, self.labels = setup.settings, setup.description.labels

    def send(self, message):
        if isinstance(message, Event):
            self.events.append(message)

    def play(self, *parts):
        self._pipe.write(sounds.pcm(np.concatenate(parts)))

    def heard(self, label, type="start"):
        """Waits for an event of `label`."""

        def found():
            return [one for one in self.events if (one.type, one.label) == (type, label)]

        return until(found, explain=self.events.copy)[-1]


class Served(Site):
    """A `WebOutput` on a free loopback port. The test plays the part of the listener's loop."""

    def __init__(self, folder, model, names=("yard",), **web):
        from mclnn.stream.web.output import WebOutput

        web = {"address": "0", "folder": str(folder)} | web
        self.settings = with_data_folder(load_settings(None, {"web": web}), demo=False)
        self.history = histories.store(Path(self.settings.history.file))
        self.description, self.controls = model.description, Controls()
        labels = tuple(self.description.labels)
        sources = tuple(SourceSetup(name, True, labels) for name in names)
        self.setup = Setup(self.settings, self.description, sources)
        self.output = WebOutput(self.settings, self.controls)
        self.output.configure(self.setup)
        self.url, self.links = self.output.url, self.output.links

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.output.wind_down()
        self.output.close()

    def show(self, seconds, changes=None):
        """Shows every source at `seconds`, hearing hiss. `changes` has other fields, by name."""
        front_end, labels = self.description.front_end, tuple(self.description.labels)
        mel = np.random.default_rng(0).exponential(1e-8, (100, front_end.mels)).astype("f4")
        votes = np.zeros(len(labels), "f4")
        quiet = SourceSnapshot(
            "", True, "listening", "", seconds, -50.0, False, 0, labels, votes, (), mel, seconds
        )
        sources = (
            replace(quiet, name=one.name, **(changes or {}).get(one.name, {}))
            for one in self.setup.sources
        )
        self.output.show(Snapshot(tuple(sources)))

    @contextmanager
    def showing(self, changes=None):
        """Goes on showing snapshots, as a page needs."""
        done = threading.Event()

        def show():
            for seconds in itertools.count(10):
                self.show(seconds, changes)
                if done.wait(1):
                    return

        (thread := threading.Thread(target=show)).start()
        try:
            yield
        finally:
            done.set()
            thread.join()


def page_url(listener):
    """The address that a `Listening` with --web prints."""
    return until(lambda: re.search(r"http://\S+", "".join(listener.errors)))[0]


@contextmanager
def chromium():
    needs.module("playwright")
    from playwright.sync_api import expect, sync_playwright

    program = needs.program("chromium")
    expect.set_options(timeout=1000 * DEADLINE_SECONDS)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program, args=CHROMIUM_FLAGS)
        yield browser
        browser.close()


@contextmanager
def firefox():
    """Debian's Firefox, which Playwright cannot drive, under Selenium."""
    needs.module("selenium")
    from selenium import webdriver

    options = webdriver.FirefoxOptions()
    options.binary_location = needs.program("firefox-esr")
    options.add_argument("-headless")
    options.set_preference("fission.autostart", False)  # fewer processes to start
    options.set_preference("dom.ipc.processPrelaunch.enabled", False)
    options.set_preference(
        "network.dns.disabled", True
    )  # so that it calls none of its maker's hosts
    service = webdriver.FirefoxService(needs.program("geckodriver"))
    with webdriver.Firefox(options, service) as browser:
        browser.implicitly_wait(DEADLINE_SECONDS)
        yield browser
