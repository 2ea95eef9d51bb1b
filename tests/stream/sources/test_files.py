import json
import os
import subprocess
import sys
from datetime import datetime
from pathlib import Path

import numpy as np
import pytest
import soxr

from mclnn.stream import Listener, MclnnError, UsageError, classify
from tests.rigs import needs, sounds
from tests.rigs.commands import listen, matching, refused, run, run_here, started

SIREN = sounds.sound("siren")


@pytest.fixture
def listen_here(capfd):
    """The JSON lines of the command, run in this process to save its start."""
    return lambda *arguments: [
        json.loads(line) for line in run_here(capfd, "--json", *arguments).out.splitlines()
    ]


def labels_in(samples, name="a.wav", rate=16_000, subtype="FLOAT"):
    result = classify(sounds.save(Path(name), samples, rate, subtype))
    return [event.label for event in result.events if event.type == "start"]


@pytest.mark.parametrize(
    ("name", "rate", "subtype"),
    [
        ("a.wav", 8_000, "ULAW"),
        ("a.wav", 11_025, "PCM_U8"),
        ("a.WAV", 192_000, "PCM_32"),
        ("a.wav", 48_000, "DOUBLE"),
        ("a.flac", 96_000, "PCM_24"),
        ("a.ogg", 22_050, "VORBIS"),
        ("a.mp3", 44_100, "MPEG_LAYER_III"),
    ],
)
def test_every_format_gives_the_same_label(name, rate, subtype):
    assert labels_in(soxr.resample(SIREN, 16_000, rate), name, rate, subtype) == ["siren"]


def with_holes(samples):
    samples = samples.copy()
    samples[[0, 30_000, 40_000]] = np.nan, np.inf, -np.inf
    return samples


@pytest.mark.parametrize(
    "spoil",
    [
        pytest.param(lambda x: np.stack([x, -x], axis=1), id="channels that cancel"),
        pytest.param(lambda x: np.stack([x * 0] * 7 + [x], axis=1), id="dead channels"),
        pytest.param(lambda x: np.stack([x * 0 + 0.9, x], axis=1), id="a stuck channel"),
        pytest.param(lambda x: x + 0.5, id="DC offset"),
        pytest.param(lambda x: x * 32768, id="floats that hold 16-bit counts"),
        pytest.param(with_holes, id="not finite"),
    ],
)
def test_spoilt_audio_is_still_heard(spoil):
    assert labels_in(spoil(SIREN)) == ["siren"]


@pytest.mark.parametrize("level", [0, 1e-5, 1e-3, 0.03, 0.2])
@pytest.mark.parametrize("offset", [0, 0.4])
def test_hiss_and_silence_raise_no_event(level, offset):
    samples = np.concatenate([sounds.hiss(10, level), np.zeros(80_000), sounds.hiss(10, level)])
    assert labels_in(soxr.resample(samples, 16_000, 48_000) + offset, rate=48_000) == []


@pytest.mark.parametrize("zeros", [0, 400, 3_600, 16_800])
@pytest.mark.parametrize("quality", ["HQ", "LQ"])  # the second takes the top off the spectrum
def test_hiss_that_a_microphone_begins_with_raises_no_event(zeros, quality):
    samples = soxr.resample(np.pad(sounds.hiss(8), (zeros, 0)), 16_000, 44_100, quality)
    assert labels_in(samples, rate=44_100) == []


@pytest.mark.parametrize(("before", "after"), [(0, 5), (5, 0), (0, 0)])
def test_the_first_second_and_the_last_are_heard(before, after):
    assert labels_in(sounds.sound("door_wood_knock", before, after)) == ["door_wood_knock"]


def test_a_long_sound_is_one_event_that_lasts():
    result = classify(sounds.save(Path("a.wav"), sounds.sound("siren", 3, 8, repeats=15)))
    start, end = result.events
    assert (start.label, start.time, end.time) == (
        "siren",
        pytest.approx(3, abs=0.3),
        pytest.approx(63, abs=0.5),
    )


@pytest.mark.parametrize(
    ("samples", "has_label"), [(SIREN[:0], False), (SIREN * 0, False), (SIREN[20_000:20_050], True)]
)
def test_the_summary_has_a_label_unless_there_was_no_sound(samples, has_label, listen_here):
    [summary] = matching(listen_here(sounds.save(Path("a.wav"), samples)), type="summary")
    assert (summary["label"] is not None) == has_label
    assert summary["seconds"] == round(len(samples) / 16_000, 3)


def test_json_lines_have_exactly_the_documented_fields(model, listen_here):
    lines = listen_here(sounds.save(Path("yard.wav"), SIREN), "--scores")
    event = ["type", "source", "label", "time", "decided", "score", "clock"]
    event += ["id", "began", "level_db"]
    assert {line["type"]: list(line) for line in lines} == {
        "start": event,
        "end": [*event, "duration", "interrupted"],
        "scores": ["type", "source", "time", "scores"],
        "summary": ["type", "source", "seconds", "dropped", "label", "scores"],
    }
    assert [line["time"] for line in matching(lines, type="scores")] == [
        n / 10 for n in range(1, 61)
    ]
    assert list(lines[0]["scores"]) == model.description.labels
    start, end = matching(lines, label="siren")[:2]
    assert 0.8 < start["time"] < start["decided"] < end["time"] <= end["decided"] <= 6
    assert datetime.fromisoformat(start["clock"]).tzinfo
    assert matching(lines[-1:], type="summary", source="yard.wav", label="siren", dropped=0)


def test_a_pipe_gets_one_plain_line_for_each_event_and_names_stay_text():
    odd = sounds.save(Path("[red]\x1b[2J.wav"), SIREN)
    output = run("listen", odd, sounds.save(Path("quiet.wav"), sounds.hiss(2))).stdout
    event, summary, quiet = output.splitlines()
    assert event.split()[1::2] == ["siren", r"[red]\x1b[2J.wav"]
    assert summary.endswith("siren in 0:06.0")
    assert quiet == "quiet.wav: nothing heard in 0:02.0"


def test_a_bad_file_is_named_and_the_queue_goes_on():
    Path("notes.wav").write_text("not audio")
    sounds.save(Path("slow.wav"), SIREN, 1_000)
    files = ["notes.wav", "gone.wav", "slow.wav", sounds.save(Path("good.wav"), SIREN)]
    result = run("listen", "--json", *files, status=1)
    assert started(map(json.loads, result.stdout.splitlines())) == ["siren"]
    notes, gone, slow = result.stderr.splitlines()
    assert "notes.wav is not audio" in notes
    assert "gone.wav: No such file" in gone
    assert "1000 Hz is outside" in slow


def test_a_damaged_recording_is_heard_at_its_right_times_and_fails_the_run():
    content = bytearray(sounds.save(Path("a.flac"), sounds.sound("siren", before=9)).read_bytes())
    content[10_000:30_000] = bytes(20_000)
    Path("a.flac").write_bytes(content)
    result = run("listen", "--json", "a.flac", status=1)
    start, _, summary = map(json.loads, result.stdout.splitlines())
    assert (start["label"], start["time"]) == ("siren", pytest.approx(9, abs=0.3))
    assert summary["seconds"] == 14
    assert f"a.flac is damaged: {summary['dropped'] / 16_000:.2f} s" in result.stderr


def test_hundreds_of_files_queue_and_none_hears_the_one_before():
    files = [sounds.save(Path(f"{n}.wav"), SIREN[20_000:24_000]) for n in range(300)]
    summaries = matching(listen(*files), type="summary")
    assert [line["source"] for line in summaries] == list(map(str, files))
    assert summaries[0]["scores"] == summaries[-1]["scores"]


def test_duration_stops_after_that_much_audio(listen_here):
    assert listen_here(sounds.save(Path("a.wav"), SIREN), "--duration", 2.5)[-1]["seconds"] == 2.5


def test_wav_on_standard_input_is_heard_like_the_file(listen_here):
    data = sounds.wav(np.stack([SIREN, SIREN], axis=1), subtype="PCM_24")
    Path("a.wav").write_bytes(data)
    piped, stored = listen("-", input=data)[-1], listen_here("a.wav")[-1]
    assert piped["seconds"] == 6
    assert piped["scores"] == pytest.approx(stored["scores"], abs=1e-4)


def test_raw_samples_need_their_format_named():
    assert started(listen("-", *sounds.RAW, input=sounds.pcm(SIREN) + b"\0")) == ["siren"]
    assert "--raw s16le:16000:1" in refused("listen", "-", input=sounds.pcm(SIREN), status=1)


def test_the_label_track_and_the_plot_show_the_events():
    needs.module("matplotlib")
    path = sounds.save(Path("$a_{.wav"), sounds.sound("siren", before=200))
    start, end, _ = listen(path, "--labels", "a.txt", "--plot", "a.svg")
    assert Path("a.txt").read_text() == f"{start['time']:.3f}\t{end['time']:.3f}\tsiren\n"
    assert "siren" in Path("a.svg").read_text()
    assert "is not a label track" in refused("listen", path, "--labels", path)


@pytest.mark.parametrize("arguments", [["long.wav", "--scores"], ["-", *sounds.RAW, "--json"]])
def test_it_exits_quietly_when_its_reader_goes_away(arguments):
    sounds.save(Path("long.wav"), sounds.hiss(300))
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen([needs.BIN / "mclnn-listen", *arguments], **pipes) as process:
        os.write(process.stdin.fileno(), sounds.pcm(sounds.hiss(1)))
        process.stdout.readline()
        process.stdout.close()
        assert process.wait(30) == 0
        assert process.stderr.read() == b""


def test_a_slow_reader_of_a_recording_loses_no_line():
    sounds.save(Path("long.wav"), sounds.hiss(1200))
    command = f"{needs.BIN}/mclnn-listen long.wav --scores | (sleep 6; wc -l)"
    assert int(subprocess.check_output(command, shell=True)) == 12_001


def test_blocks_through_the_python_interface_give_the_files_events():
    listener, events = Listener(16_000), []
    for block in np.array_split((SIREN * 32767).astype(np.int16), 50):
        events += listener.push(block)
    assert max(listener.scores, key=listener.scores.get) == "siren"
    events += listener.finish().events
    stored = classify(sounds.save(Path("a.wav"), SIREN)).events
    assert [(one.type, one.time) for one in events] == [(one.type, one.time) for one in stored]
    with pytest.raises(UsageError, match="had 1 channels"):
        listener.push(np.zeros((10, 2)))
    with pytest.raises(MclnnError, match="96000 channels"):
        Listener(16_000).push(SIREN[None])


def test_listening_imports_no_heavy_library_and_leaves_no_blas_thread_to_spin(monkeypatch):
    monkeypatch.setenv("OPENBLAS_NUM_THREADS", "2")
    program = """if True:
        import sys, threadpoolctl
        from mclnn.stream.cli import main

        threads = set()

        def look_on_opening(event, arguments):
            if event == "open" and str(arguments[0]).endswith("a.wav"):
                threads.update(pool["num_threads"] for pool in threadpoolctl.threadpool_info())

        sys.addaudithook(look_on_opening)
        main(["a.wav", "--provider=cpu"])
        assert not {"torch", "librosa", "scipy", "sounddevice", "onnx"} & set(sys.modules)
        assert threads == {1}, threads
    """
    sounds.save(Path("a.wav"), SIREN)
    assert b"siren" in subprocess.check_output([sys.executable, "-c", program])


def test_events_after_the_silence_that_an_audiomoth_left_out_keep_their_times(listen_here):
    marker = [1 if 37_500 >> bit & 1 else -1 for bit in range(32)] + [0] * 224  # of ten minutes
    siren = np.frombuffer(sounds.pcm(SIREN), np.int16)
    path = sounds.save(Path("20260501_063000T.WAV"), np.r_[siren, marker, siren].astype(np.int16))
    first, second = matching(listen_here(path), type="start", label="siren")
    apart = datetime.fromisoformat(second["began"]) - datetime.fromisoformat(first["began"])
    assert apart.total_seconds() == pytest.approx(606, abs=0.2)
