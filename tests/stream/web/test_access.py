"""Who may see and change what. Every server here listens on loopback only."""
# ruff: noqa: E402

import os
import re
import socket
import stat
import sys
from datetime import UTC, datetime, timedelta
from email.utils import parsedate_to_datetime
from pathlib import Path

import pytest

from tests.rigs import needs

needs.module("starlette")

from starlette.exceptions import HTTPException
from starlette.requests import Request

from mclnn.model.common.errors import MclnnError, UsageError
from mclnn.stream.settings import Web
from mclnn.stream.web import peers
from mclnn.stream.web.access import Access, kept_token
from tests.rigs import sounds

READS = [
    "live",
    "timeline",
    "levels",
    "deletion",
    "tuning",
    "takes/a/audio",
    "takes/a/spectrogram",
    "events/{id}/audio",
    "events",
    "events.csv",
    "report.html",
    "corrections",
    "events/{id}",
    "events/{id}/clip",
    "events/{id}/spectrogram",
]
CHANGES = [
    "previews",
    "corrections",
    "names",
    "takes",
    "keep",
    "deletion",
    "pause",
    "resume",
    "acknowledge",
]
CHANGES += ["tuning/labels", "tuning/alert", "tuning/test"]


def statuses(served, **headers):
    """Of every route that holds or changes data."""
    event = served.keep("dog", datetime.now(UTC), sounds.hiss(1))
    reads = [served.ask(f"/api/{path}".format(id=event), None, "HEAD", **headers) for path in READS]
    changes = [served.ask(f"/api/{path}", {}, **headers) for path in CHANGES]
    return {answer.status for answer in reads + changes}


@pytest.mark.parametrize("address", ["0.0.0.0", "::", "192.0.2.7"])
def test_any_address_but_loopback_needs_the_token(address):
    access = Access.at(address, Web(address="8080"), Path("token"))
    request = {"type": "http", "path": "/api/live", "headers": [(b"host", b"127.0.0.1:8080")]}
    with pytest.raises(HTTPException, match="401"):
        access.check(Request(request))


def test_loopback_asks_everyone_for_the_token_only_if_a_proxy_is_named():
    assert not Access.at("127.0.0.1", Web(address="8080"), Path("token")).asks_everyone
    assert Access.at("::1", Web(address="8080", hosts=["home.test"]), Path("token")).asks_everyone


def test_a_proxy_that_was_not_named_needs_the_token_too(served):
    assert statuses(served, x_forwarded_for="192.0.2.7") == {401}


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux tells whose a connection is")
def test_on_loopback_another_user_of_the_machine_needs_the_token(served, monkeypatch):
    with socket.create_server(("127.0.0.1", 0)) as server:
        with socket.create_connection(server.getsockname()) as client:
            ends = client.getsockname(), server.getsockname()
            assert peers.user_of(*ends) == os.geteuid()
        assert peers.is_another_user(*ends)  # one who hangs up at once is not taken for root
    monkeypatch.setattr(peers, "user_of", lambda *_: os.geteuid() + 1)
    token = Path(served.settings.web.folder, "token").read_text().strip()
    assert statuses(served) == {401}
    assert served.ask("/api/events", authorization=f"Bearer {token}").status == 200


def test_the_token_is_made_once_and_only_its_owner_can_read_it():
    token = kept_token(Path("token"))
    assert kept_token(Path("token")) == token != kept_token(Path("another"))
    assert stat.S_IMODE(Path("token").stat().st_mode) == 0o600
    Path("token").write_text("\n")
    with pytest.raises(UsageError, match="shorter than"):
        kept_token(Path("token"))


def test_the_token_guards_all_data_and_is_asked_for_once(serve, caplog):
    with serve(require_token=True) as served:
        token = (Path(served.settings.web.folder) / "token").read_text().strip()
        assert statuses(served) == statuses(served, authorization="Bearer é") == {401}
        assert served.ask("/").status == 200
        assert served.ask("/api/login", {"token": token[:-1]}).status == 401
        cookie = served.ask("/api/login", {"token": f" {token}\n"}).headers["set-cookie"]
        assert "HttpOnly" in cookie and "SameSite=strict" in cookie and token not in cookie
        assert served.ask("/api/events", authorization=f"Bearer {token}").status == 200
    with serve(require_token=True) as restarted:
        assert restarted.ask("/api/events", cookie=cookie.partition(";")[0]).status == 200
    assert token not in caplog.text


def test_another_site_can_neither_read_nor_change_anything(served):
    assert statuses(served, host="elsewhere.test") == {421}
    assert served.ask("/", host="elsewhere.test").status == 421
    for origin in ("http://elsewhere.test", "http://127.0.0.1:1", "null", "http://["):
        assert statuses(served, origin=origin) == {403}
    assert statuses(served, sec_fetch_site="same-site") == {403}
    assert served.ask("/api/previews", b"{}", content_type="text/plain").status == 415
    assert served.ask("/api/events", origin=served.url).status == 200


def test_a_proxy_with_tls_gets_a_secure_cookie_whether_or_not_it_keeps_the_host(serve):
    with serve(hosts=["Home.test"]) as served:
        login = {"token": (Path(served.settings.web.folder) / "token").read_text()}
        for host in ({"host": "home.test"}, {}):
            answer = served.ask("/api/login", login, origin="https://home.test", **host)
            assert "Secure" in answer.headers["set-cookie"]


def test_a_proxy_reached_by_address_and_port_is_told_the_remedy_which_works(serve):
    through_proxy = {"host": "192.0.2.7", "origin": "https://192.0.2.7:8443"}
    with serve() as served:
        refused = served.ask("/api/login", {"token": ""}, **through_proxy)
        assert refused.status == 403 and 'add "192.0.2.7" to `hosts`' in refused.json["error"]
    for remedy in ({"hosts": ["192.0.2.7"]}, {"url": "https://192.0.2.7:8443/sounds"}):
        with serve(**remedy) as served:
            login = {"token": (Path(served.settings.web.folder) / "token").read_text()}
            assert served.ask("/api/login", login, **through_proxy).status == 200


@pytest.mark.parametrize("origin", ["*", "ha.test", "http://a.test; script-src *", "http://a/b"])
def test_only_a_plain_origin_may_be_named_to_frame_the_page(origin):
    with pytest.raises(ValueError, match="homeassistant"):
        Web(frame_origins=[origin])


def test_only_a_post_changes_things(served):
    for method in ("GET", "PUT", "DELETE"):
        assert served.ask("/api/previews", None, method).status == 405
    assert served.ask("/api/corrections", {"preview": "a"}, "PUT").status == 405


def test_a_clip_is_found_by_its_event_and_never_by_a_path(served):
    event = served.keep("dog", datetime.now(UTC), sounds.hiss(1))
    for path in (f"/api/events/{event}.flac/clip", "/api/events/..%2Fhistory.sqlite/clip"):
        assert served.ask(path).status == 404
    assert served.ask("/static/../access.py").status == 404
    not_audio = served.keep("dog", datetime.now(UTC), clip=str(served.history))
    assert served.ask(f"/api/events/{not_audio}/clip").status == 404


def test_a_large_or_malformed_request_is_refused_with_its_cause(served):
    assert served.ask("/api/previews", {"label": "x" * 20_000}).status == 413
    for body in (b"{", b"\xff", [], {"label": 1}, {"label": "dog"}, {"undo": "a", "label": "b"}):
        answer = served.ask("/api/previews", body)
        assert answer.status == 400 and re.match("the request|give a `label`", answer.json["error"])
    too_many = served.ask("/api/previews", {"label": "dog", "events": ["a"] * 51})
    assert too_many.json["error"] == "choose at most 50 events at once"


def test_every_answer_forbids_loading_from_elsewhere(served):
    for path in ("/", "/static/main.js", "/api/events", "/nothing"):
        policy = served.ask(path).headers["content-security-policy"]
        assert policy.startswith("default-src 'none'") and policy.endswith("frame-ancestors 'none'")
        assert set(re.findall("'(.*?)'", policy)) == {"none", "self", "script"}


def test_every_answer_has_one_date(served):
    for path in ("/", "/api/events", "/nothing"):
        [date] = served.ask(path).headers.get_all("date")
        assert abs(parsedate_to_datetime(date) - datetime.now(UTC)) < timedelta(minutes=5)


def test_a_port_that_is_in_use_is_named(serve, served):
    with pytest.raises(MclnnError, match="the port is in use"):
        serve(address=served.url.rpartition(":")[2])
