import os
import re
from pathlib import Path

from mclnn.stream.outputs.display.font import large
from mclnn.stream.sources import demo
from tests.rigs import sounds
from tests.rigs.commands import listen, started, until
from tests.rigs.lessons import recorded
from tests.rigs.terminal import Terminal


def test_the_demo_is_recognised():
    assert started(listen(sounds.save(Path("demo.wav"), demo.demo_audio()))) == list(demo.SOUNDS)


def test_the_display_is_whole_at_80_by_24_obeys_its_keys_and_restores_the_terminal():
    Path("config.toml").touch()
    with Terminal(80, 24) as terminal:
        terminal.enter("mclnn-listen", "--demo", "--provider", "cpu")
        screen = terminal.expect(*(row.strip() for row in large("siren", 1)), seconds=90)
        rows = screen.splitlines()
        assert re.match(r"mclnn +demo +listening", rows[0])
        assert len(re.findall(r"(?m)^.{18}[█▏▎▍▌▋▊▉·]{13} +\d+%", screen)) == 5
        assert re.search(r"\d\d:\d\d:\d\d  Knocking \d+% ! +\d\.\d s", screen)
        assert re.search(r"Level +█.* -\d+ dBFS", screen)
        assert len(re.findall(r"(?m)^ \d\.\d┤ ▀{73}", screen)) == 6
        assert re.match(r"CPU · last sound named in \d\.\d s · dropped 0 .* config.toml", rows[22])
        assert re.match(r"t teach.*\? help", rows[23])
        terminal.press("Space", "+", "+", "-")
        terminal.expect("FROZEN", "sensitivity +1")
        terminal.press("?")
        terminal.expect("raise or lower the sensitivity")
        terminal.press("C-c")
        terminal.expect("demo: door_wood_knock, smoke_alarm, siren")
        assert terminal.is_restored()
        terminal.enter("stty", "-a")
        terminal.expect(" icanon ", " echo ")


def test_a_ringtone_is_taught_by_a_key_and_named_the_next_time():
    Path("config.toml").write_text("lost_after_seconds = 100\n[web]\nfolder = 'kept'")
    os.mkfifo("microphone")
    ring = sounds.pcm(recorded(sounds.doorbell(0), seconds=4))
    with Terminal() as terminal:
        terminal.enter("mclnn-listen", "microphone", *sounds.RAW)
        with Path("microphone").open("wb", 0) as microphone:
            microphone.write(ring)
            terminal.expect("0:09")
            terminal.press("t", "Ann", "Space", "calls")
            terminal.expect("as: Ann calls_")
            terminal.press("Enter")
            terminal.expect("u undoes it", seconds=90)
            microphone.write(ring)
            terminal.expect("┌Ann calls")
            terminal.press("u")
            terminal.expect("is forgotten")
            terminal.press("x")
            terminal.expect("paused for privacy until resumed")


def test_each_source_has_a_row_and_the_chosen_one_warns_of_clipping_or_silence():
    names = {"a": "[bold]loud\\u001b[2J", "b": "dead"}
    sources = [
        f'{{ name = "{n}", input = "{p}", raw = "s16le:16000:1" }}' for p, n in names.items()
    ]
    Path("config.toml").write_text(f"lost_after_seconds = 100\nsources = [{', '.join(sources)}]")
    for path in names:
        os.mkfifo(path)
    with Terminal() as terminal:
        terminal.enter("mclnn-listen")
        with Path("a").open("wb", 0) as loud, Path("b").open("wb", 0) as dead:
            dead.write(bytes(200_000))

            def clips():
                loud.write(sounds.pcm(sounds.hiss(0.2, level=2)))
                return "CLIPPING" in terminal.screen()

            until(clips)
            screen = terminal.expect("2 sources", r"> [bold]loud\x1b[2J", "silent")
            assert re.search(r"dead +silent", screen)
            terminal.press("Down")
            terminal.expect("> dead", "NO SIGNAL", "nothing but zeros")
            terminal.press("q")
            terminal.expect("dead: nothing heard")


def test_a_folder_shows_a_progress_bar_and_then_its_events_and_a_table():
    sounds.save(Path("card/a.wav"), sounds.sound("siren", after=300))
    Path("card/b.wav").write_bytes(b"RIFF and nothing more")
    with Terminal() as terminal:
        terminal.record(Path("written").absolute())
        terminal.enter("mclnn-listen", "card")
        screen = terminal.expect("a.wav: siren in 5:0", "1 event in 2 files", "1 failed:", "\n%")
    assert "━" not in screen
    assert re.search(r"━.*/2 files.* left", Path("written").read_text(errors="replace"))
