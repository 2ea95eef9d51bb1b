import signal
from datetime import UTC, datetime
from pathlib import Path

import pytest

from tests.rigs import sounds
from tests.rigs.commands import Listening, listen, matching, refused, started
from tests.rigs.servers import Camera, free_port

SIREN = sounds.sound("siren", before=0, after=0)


def test_a_camera_that_is_down_stalls_and_restarts_is_followed_and_disturbs_no_other():
    with Camera(SIREN) as camera, Camera(SIREN) as other:
        other.start()
        with Listening(camera.url, other.url) as listener:
            ours = {"source": camera.url}
            listener.expect(state="lost", **ours)
            camera.start()
            listener.expect(type="start", label="siren", **ours)
            camera.freeze()
            listener.expect(2, state="lost", seconds=5, **ours)
            assert matching(listener.lines, type="end", label="siren", **ours)
            camera.stop()
            camera.start()
            start = listener.expect(2, type="start", label="siren", seconds=40, **ours)
            assert (datetime.now(UTC) - datetime.fromisoformat(start["clock"])).total_seconds() < 2
            camera.stop()
            listener.expect(3, state="lost", seconds=5, **ours)
            undisturbed = matching(listener.lines, source=other.url)
            other.freeze()
            listener.stop(signal.SIGTERM)
    assert [line.get("state", line["type"]) for line in undisturbed] == ["listening", "start"]
    assert len(started(listener.lines)) == len(matching(listener.lines, type="end"))


@pytest.mark.parametrize(("typed", "state"), [("sec%23r%40et", "listening"), ("secwrong", "lost")])
def test_a_percent_encoded_password_works_and_no_password_is_shown(typed, state):
    with Camera(SIREN, password="sec#r@et") as camera:
        camera.start()
        with Listening(camera.url.replace("//", f"//ann:{typed}@"), "--clips", "clips") as listener:
            status = listener.expect(type="status")
            if state == "listening":
                listener.expect(type="start")
            listener.stop()
    assert (status["state"], status["source"]) == (state, camera.url)
    assert state == "listening" or "401" in status["detail"]
    assert typed[:4] not in repr((listener.lines, listener.errors, list(Path("clips").iterdir())))


def test_a_bare_hash_in_a_password_is_refused_with_the_remedy():
    line = refused("listen", f"rtsp://ann:sec#ret@127.0.0.1:{free_port()}/yard")
    assert "%23" in line
    assert "sec" not in line


def test_a_camera_that_never_answers_fails_when_the_duration_is_over():
    lines = listen(f"rtsp://127.0.0.1:{free_port()}/yard", "--duration", 0.5, status=1)
    assert "refused" in lines[0]["detail"]
