"""Cameras and web streams, each under a real reader."""

from contextlib import closing
from itertools import islice
from pathlib import Path

import pytest

from mclnn.stream import MclnnError, UsageError
from mclnn.stream.sources.base import Block
from mclnn.stream.sources.reader import Ended, Lost
from tests.rigs import sounds
from tests.rigs.commands import until
from tests.rigs.servers import Camera
from tests.rigs.streams import Relay, StreamServer, Watched, encoded, hls_segments, source_for

HISS = sounds.hiss(3, 0.1)


@pytest.fixture(scope="module")
def camera():
    with Camera(HISS, tls=True) as camera:
        camera.start()
        yield camera


def first_blocks(url, count=1, **settings):
    with closing(source_for(url, lost_after_seconds=60, **settings).blocks()) as blocks:
        return list(islice(blocks, count))


def playlist(first, last, seconds, ended=False):
    lines = ["#EXTM3U", f"#EXT-X-TARGETDURATION:{seconds}", f"#EXT-X-MEDIA-SEQUENCE:{first}"]
    lines += [f"#EXTINF:{seconds},\n{n}.ts" for n in range(first, last + 1)]
    return "\n".join(lines + ["#EXT-X-ENDLIST"] * ended + [""]).encode()


def checks_the_certificate(url, certificate, monkeypatch):
    with pytest.raises(MclnnError, match=r"self.signed.*ca_file.*verify_certificate = false"):
        first_blocks(url)
    assert first_blocks(url, ca_file=str(certificate))
    assert first_blocks(url, verify_certificate=False)
    monkeypatch.setenv("SSL_CERT_FILE", str(certificate))  # now it is one of the system's
    assert first_blocks(url)


def test_a_cameras_certificate_is_checked(camera, monkeypatch):
    checks_the_certificate(camera.secure_url, camera.certificate, monkeypatch)


@pytest.mark.parametrize("name", ["a.wav", "küche.m3u8"])
def test_a_web_streams_certificate_is_checked(name, monkeypatch):
    files = {"/a.wav": sounds.wav(HISS), "/k%C3%BCche.m3u8": playlist(0, 0, 3, ended=True)}
    files["/0.ts"] = hls_segments(HISS, 9)[0]
    with StreamServer(files.get, tls=True) as server:
        checks_the_certificate(f"{server.url}/{name}", server.certificate, monkeypatch)


def test_the_certificate_of_an_hls_segment_is_checked_too():
    segment = hls_segments(HISS, 9)[0]
    with StreamServer(lambda _: segment, tls=True) as stranger:
        listed = playlist(0, 0, 3, ended=True).replace(b"0.ts", f"{stranger.url}/0.ts".encode())
        with (
            StreamServer(lambda _: listed, tls=True) as server,
            pytest.raises(MclnnError) as caught,
        ):
            first_blocks(f"{server.url}/a.m3u8", ca_file=str(server.certificate))
    assert "not trusted" in str(caught.value)


@pytest.mark.parametrize(("name", "cause"), [("gone.pem", "No such"), ("notes.pem", "PEM form")])
def test_a_bad_ca_file_is_refused_at_the_start(name, cause):
    Path("notes.pem").write_text("notes")
    with pytest.raises(UsageError, match=f"{name}: .*{cause}"):
        source_for("rtsps://127.0.0.1:1/yard", ca_file=name)


def test_a_camera_that_is_slow_to_answer_is_waited_for(camera):
    with Watched(Relay(camera, delay_seconds=3).url, lost_after_seconds=1) as watched:
        assert watched.expect(Lost).detail == "no audio for 1 s; still waiting"
        watched.expect(Block)  # the relay takes no second connection


def test_lost_rtp_packets_are_counted(camera):
    blocks = first_blocks(Relay(camera, lose_every=10).url, 25)
    heard, dropped = sum(len(one.samples) for one in blocks), sum(one.dropped for one in blocks)
    assert {one.dropped for one in blocks} == {0, 320}
    assert dropped == pytest.approx((heard + dropped) / 10, abs=320)


def test_a_stream_with_no_audio_track_says_so():
    with Camera(None) as camera, pytest.raises(MclnnError, match="it has no audio track"):
        camera.start()
        first_blocks(camera.url)


def test_a_camera_that_refuses_tcp_names_the_setting_that_allows_udp():
    with Camera(HISS, transport="udp") as camera:
        camera.start()
        with pytest.raises(MclnnError, match='refuses RTSP over TCP; set transport = "udp"'):
            first_blocks(camera.url)
        assert first_blocks(camera.url, transport="udp")


@pytest.mark.parametrize("claimed", [2**31 - 1, 9_999_999, None])
def test_a_camera_that_claims_a_length_is_lost_when_it_restarts_and_is_tried_again(claimed):
    wav = sounds.wav(HISS)
    wav = wav[:40] + ((claimed or 2**30) - 44).to_bytes(4, "little") + wav[44:]
    with StreamServer(lambda _: (wav, claimed)) as server, Watched(server.url) as watched:
        watched.expect(Lost, 2)
        assert watched.seconds >= 5.9
        assert not watched.all(Ended)


@pytest.mark.parametrize("stated", [True, False])
def test_a_recording_on_a_web_server_is_heard_once_and_whole(stated):
    flac = encoded(sounds.hiss(60), "flac", "flac")
    with (
        StreamServer(lambda _: flac if stated else (flac, None)) as server,
        Watched(server.url) as watched,
    ):
        assert watched.expect(Ended) == Ended()
        assert len(watched.samples) == 60 * sounds.RATE


def test_hls_bursts_are_no_loss_and_a_new_connection_hears_nothing_twice():
    segments = hls_segments(sounds.hiss(30, 0.1), 3)
    listed, asked = playlist(0, 3, 3), []

    def answer(path):
        asked.append(path)
        return listed if path.endswith("m3u8") else segments[int(path[1:-3])]

    with StreamServer(answer) as server, Watched(f"{server.url}/a.m3u8", 1) as watched:
        watched.hear(2)
        watched.items = watched.all(Block)  # a busy machine may be slow to connect
        # The quiet after a segment of 3 s may last longer than that, though the setting says 1 s.
        assert float(watched.expect(Lost).detail.removeprefix("no audio for ").split()[0]) > 3
        listed = b"gone"
        until(lambda: any("cannot read" in lost.detail for lost in watched.all(Lost)), 60)
        listed = playlist(0, 3, 3)
        until(lambda: asked.count("/3.ts") > 1)
        listed = playlist(1, 4, 3)
        watched.hear(5)
        watched.items = watched.all(Block)  # the first connection has ended too
        listed = playlist(0, 4, 3, ended=True)
        until(lambda: any("the stream ended" in lost.detail for lost in watched.all(Lost)))
        assert watched.seconds == pytest.approx(6, abs=0.2)
        assert not any(block.dropped for block in watched.all(Block))
