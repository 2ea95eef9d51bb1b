"""The live feed, read as any client of server-sent events would."""

import base64
import socket
from dataclasses import replace
from datetime import UTC, datetime
from urllib.parse import urlsplit

import numpy as np
import pytest

from tests.rigs import histories
from tests.rigs.commands import until
from tests.rigs.page import feed_messages, open_request

MANY = [f"camera {number}" for number in range(64)]


def next_of(kind, messages):
    return next(data for one, data in messages if one == kind)


def shape(mel):
    return len(base64.b64decode(mel["levels"])) // mel["bands"], mel["bands"]


def test_snapshots_are_asked_for_only_while_someone_watches(served):
    assert served.output.snapshot_seconds is None and not served.output.wants_mel("yard")
    with open_request(served.url, "/api/live"):
        assert served.output.snapshot_seconds and served.output.wants_mel("yard")
    until(lambda: served.output.snapshot_seconds is None)


def test_a_viewer_gets_the_model_the_recent_sounds_the_votes_and_a_farewell(served):
    start, end = histories.event("dog", datetime.now(UTC))
    labels = served.description.labels
    votes = np.array([{"background": 1, "dog": 0.75}.get(label, 0) for label in labels], "f4")
    served.output.send(start)
    with open_request(served.url, "/api/live") as response:
        messages = feed_messages(response)
        assert "dog" in next_of("setup", messages)["alert_labels"]
        assert next_of("start", messages)["id"] == start.id
        served.show(5.0, {"yard": {"votes": votes, "on": (start,)}})
        [yard] = next_of("frame", messages)["sources"]
        assert (yard["votes"][0], yard["on"][0]["label"]) == (["dog", 0.75], "dog")
        served.output.configure(replace(served.setup, model_name="other"))
        served.output.send(end)
        served.output.wind_down()
        assert [kind for kind, _ in messages] == ["setup", "end", "stopped"]


def test_each_column_of_the_spectrogram_is_sent_once(served):
    front_end = served.description.front_end
    with open_request(served.url, "/api/live") as response:
        messages, sent = feed_messages(response), []
        for frames in (200, 204, 204, 150):  # the last is a source that has started afresh
            served.show(frames * front_end.frame_seconds)
            mel = next_of("frame", messages)["sources"][0]["mel"]
            sent.append(mel and shape(mel)[0])
    assert sent == [100, 4, None, 100]


def test_of_many_sources_only_the_chosen_one_has_its_spectrogram_in_full(serve):
    with serve(*MANY) as served, open_request(served.url, "/api/live?source=camera+1") as response:
        served.show(5.0)
        coarse, full, *_ = next_of("frame", feed_messages(response))["sources"]
    mels = served.description.front_end.mels
    assert (shape(coarse["mel"]), shape(full["mel"])) == ((25, mels // 2), (100, mels))
    assert coarse["mel"]["seconds"] == pytest.approx(full["mel"]["seconds"])


def test_viewers_are_limited_and_one_who_leaves_makes_room(serve):
    with serve(max_viewers=1) as served:
        with open_request(served.url, "/api/live"):
            refused = served.ask("/api/live")
            assert refused.status == 429 and "max_viewers" in refused.json["error"]
        until(lambda: served.output.snapshot_seconds is None)
        with open_request(served.url, "/api/live") as response:
            assert response.status == 200


def test_a_viewer_who_does_not_read_loses_frames_and_delays_nobody(serve):
    with serve(*MANY) as served, socket.socket() as slow:
        slow.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4096)
        slow.connect(("127.0.0.1", urlsplit(served.url).port))
        slow.sendall(b"GET /api/live HTTP/1.0\r\nHost: localhost\r\n\r\n")
        until(lambda: served.output.snapshot_seconds)
        with open_request(served.url, "/api/live") as response:
            messages = feed_messages(response)
            for seconds in range(10, 401, 10):
                served.show(seconds)
                assert next_of("frame", messages)["sources"][0]["seconds"] == seconds
        served.output.wind_down()
        slow.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 1 << 20)
        with slow.makefile("rb") as late:
            frames = [data for kind, data in feed_messages(late) if kind == "frame"]
    assert len(frames) < 20 and frames[-1]["sources"][0]["seconds"] == 400
