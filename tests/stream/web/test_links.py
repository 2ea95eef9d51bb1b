"""The links in notices, followed with no token."""

import time
from datetime import UTC, datetime
from pathlib import Path
from urllib.parse import urlsplit

from mclnn.stream.links import KEY_FILE, Links
from tests.rigs import sounds
from tests.rigs.page import Household, feed_messages, open_request

BROWSER = {"accept": "text/html"}


def path_of(links, action, target):
    return urlsplit(links.url(action, target)).path


def test_a_link_shows_its_own_event_and_nothing_else_until_it_expires(serve):
    with serve(require_token=True) as served:
        event = served.keep("dog", datetime.now(UTC), sounds.hiss(1), source="<b>yard")
        link, clip = (path_of(served.links, action, event) for action in ("event", "clip"))
        page = served.ask(link, **BROWSER).content.decode()
        assert "&lt;b&gt;yard" in page and 'src="?audio"' in page
        for path in (f"{link}?audio", clip):
            part = served.ask(path, range="bytes=0-3", sec_fetch_site="cross-site")
            assert (part.status, part.content) == (206, b"RIFF")
            assert part.headers["cross-origin-resource-policy"] == "cross-origin"
        assert served.ask(link, b"").status == 405
        assert served.ask("/api/events", authorization=f"Bearer {link[6:]}").status == 401
        token = Path(served.settings.web.folder, "token").read_text().strip()
        onward = served.ask(link, authorization=f"Bearer {token}").headers["location"]
        assert onward == f"../#history?event={event}"

        key = Path(served.settings.web.folder, KEY_FILE)
        old = path_of(Links(served.url, key, lambda: time.time() - 8 * 86_400), "clip", event)
        for path, why in ((old, "expired"), (f"{clip[:-4]}aaaa", "not valid")):
            answer = served.ask(path)
            assert answer.status == 403 and why in answer.json["error"]
        assert served.ask(path_of(served.links, "mute", ""), b"").status == 200  # a test notice's


def test_a_notices_buttons_act_when_they_are_pressed_and_not_when_they_are_previewed():
    with Household("web.require_token = true") as home:
        token = {"authorization": f"Bearer {Path('data/token').read_text().strip()}"}

        def hall():
            with open_request(home.url, "/api/live", **token) as feed:
                return next(one for kind, one in feed_messages(feed) if kind == "frame")["sources"][
                    0
                ]

        home.play(sounds.sound("smoke_alarm", after=0, repeats=2))
        alarm = home.heard("smoke_alarm").id
        buttons = path_of(home.links, "acknowledge", alarm), path_of(home.links, "mute", "hall")
        for path in buttons:
            assert b'method="post"' in home.ask(path, **BROWSER).content
        assert hall()["pauses"] == [] and not any(one["acknowledged"] for one in hall()["on"])
        for path in buttons:
            answer = home.ask(path, b"", origin="https://ntfy.test")
            assert answer.status == 200 and answer.headers["access-control-allow-origin"] == "*"
        [pause], on = hall()["pauses"], {one["id"]: one for one in hall()["on"]}
        seconds = (datetime.fromisoformat(pause["until"]) - datetime.now(UTC)).total_seconds()
        assert pause["kind"] == "mute" and 3400 < seconds <= 3600 and on[alarm]["acknowledged"]
