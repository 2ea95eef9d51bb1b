"""What a virtual device cannot produce: twins, Windows's host APIs, and overflows."""

from types import SimpleNamespace

import pytest

from mclnn.stream import MclnnError, UsageError
from mclnn.stream.sources import capture
from mclnn.stream.sources.devices import Device, choose_device, find_again, with_twins


def listed(*names):
    return with_twins([Device(n, name, 48_000, 1, False) for n, name in enumerate(names)])


def test_a_device_is_found_again_when_its_card_number_changes():
    [known] = listed("USB Mic (hw:1,0)")
    assert find_again(known, listed("HDA (hw:0,0)", "USB Mic (hw:2,0)"), []).index == 1
    with pytest.raises(MclnnError, match="not connected"):
        find_again(known, listed("Webcam"), [])


def test_an_unplugged_microphone_does_not_take_over_its_twin():
    first, second, third = (f"USB Mic (hw:{card},0)" for card in (1, 2, 3))
    known = listed(first, second)[0]
    known = find_again(known, listed(first), [])  # the twin is busy, and so is not listed
    with pytest.raises(MclnnError, match="not connected"):
        find_again(known, listed(second), [])
    assert find_again(known, listed(second, third), []).name == third
    with pytest.raises(MclnnError, match="not connected"):  # a twin that came later
        find_again(listed(first)[0], listed(second), in_use=[second])


@pytest.mark.parametrize("which", [0, 1])
def test_twins_of_the_very_same_name_are_opened_only_while_both_are_there(which):
    known = listed("USB Mic", "USB Mic")[which]
    with pytest.raises(MclnnError, match="another microphone of the same name"):
        find_again(known, listed("USB Mic"), [])
    assert find_again(known, listed("Webcam", "USB Mic", "USB Mic"), []).index == which + 1


def test_a_name_matches_once_where_each_host_api_lists_the_device():
    name = "Microphone (USB Audio Device by Acme)"
    names = [(name[:31], 0), ("Line In", 0), (name, 1), ("Line In", 1), (name, 2)]
    devices = [Device(n, name, 48_000, 1, False, api) for n, (name, api) in enumerate(names)]
    assert [choose_device(devices, typed).index for typed in ("usb", "acme", name)] == [0, 2, 2]
    with pytest.raises(UsageError, match=r"several .* 0 \(.*\), 1 \(Line In\)$"):
        choose_device(devices, "n")


def test_the_callback_counts_what_an_overflow_lost(monkeypatch):
    clock = iter([0, 0.1, 0.2, 1.3])
    monkeypatch.setattr(capture, "time", SimpleNamespace(monotonic=lambda: next(clock)))
    records = []
    recorder = capture.BlockWriter(1_000, records.append)
    for overflow in (False, True, True):
        recorder.callback(b"a", 100, None, SimpleNamespace(input_overflow=overflow))
    assert records == [capture.HEADER.pack(lost, 1) + b"a" for lost in (0, 100, 1_000)]


def test_blocks_are_written_together_and_a_smaller_count_holds_from_the_next_block():
    writes = []
    recorder = capture.BlockWriter(1_000, writes.append)
    for block, count in zip(b"abcdefg", (3, 3, 3, 3, 1, 1, 3), strict=True):
        recorder.blocks_in_a_record = count
        recorder.callback(bytes([block]), 100, None, SimpleNamespace(input_overflow=False))
    assert [one[capture.HEADER.size :] for one in writes] == [b"abc", b"de", b"f"]


def test_blocks_on_the_two_sides_of_an_overflow_are_never_joined(monkeypatch):
    monkeypatch.setattr(capture, "time", SimpleNamespace(monotonic=lambda: 0))
    writes = []
    recorder = capture.BlockWriter(1_000, writes.append)
    recorder.blocks_in_a_record = 3
    for block in b"abcde":
        recorder.callback(bytes([block]), 100, None, SimpleNamespace(input_overflow=block in b"c"))
    assert writes == [capture.HEADER.pack(0, 2) + b"ab", capture.HEADER.pack(100, 3) + b"cde"]
