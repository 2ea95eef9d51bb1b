import os
from pathlib import Path

import pytest

from mclnn.export import cli as export
from mclnn.model.analytical import cli as search
from mclnn.model.common import files, pages
from mclnn.model.common.errors import UsageError
from tests.rigs import needs, sounds

RELEASED = needs.ROOT / "tests" / "released"
OURS = {
    files.MODEL: (RELEASED / "model.onnx").read_bytes(),
    files.CHECKPOINT: (RELEASED / "checkpoint.pt").read_bytes(),
    files.FEATURES: (RELEASED / "found.json").read_bytes(),
    files.RESULTS: (RELEASED / "results.json").read_bytes(),
    files.LABEL_TRACK: "0.500\t1.250\tdog\r\n3\t4\t犬".encode(),
    files.PLOT: b'<?xml version="1.0"?>\n<!DOCTYPE svg>\n<svg>',
    files.REPORT: pages.HEAD.encode(),
}
THEIRS = [
    sounds.wav(sounds.hiss(0.1)),
    sounds.pcm(sounds.hiss(0.1)),
    bytes(100),
    b"1\t2\tdog\nand my notes on it\n",
    b'{"version": 1}',
    b'{"models": [], "version": 1}',
    b'<?xml version="1.0"?>\n<notes/>',
    OURS[files.CHECKPOINT].replace(b"preset", b"config"),
    b"<!doctype html><title>Mine</title>",
    OURS[files.MODEL].replace(b"mclnn", b"other"),
]


@pytest.mark.parametrize("kind", OURS, ids=lambda kind: kind.name)
def test_an_output_replaces_only_a_file_of_its_own_kind(kind):
    path = Path("file")
    for content in [b"", *OURS.values(), *THEIRS]:
        path.write_bytes(content)
        if content in (b"", OURS[kind]):
            with files.atomic_write(path, kind) as file:
                file.write(b"new")
            assert path.read_bytes() == b"new"
        else:
            with pytest.raises(UsageError, match=f"is not {kind.name}"):
                files.atomic_write(path, kind).__enter__()
            assert path.read_bytes() == content


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (Path.mkdir, "is a folder"),
        (os.mkfifo, "is not a label"),
        (lambda path: path.symlink_to(path), "levels of symbolic links"),
        (lambda path: path.symlink_to(sounds.save(Path("a.wav"), sounds.hiss(1))), "not a label"),
    ],
)
def test_what_is_no_plain_file_is_not_replaced(make, cause):
    make(Path("out.txt"))
    with pytest.raises(UsageError, match=cause):
        files.check_output(Path("out.txt"), files.LABEL_TRACK)


@pytest.mark.parametrize(
    ("command", "output", "theirs"),
    [
        (export, "a.onnx", "a.onnx"),
        (search, "a.json", "a.json"),
        (search, "a.json", "a.search/report.html"),
    ],
)
def test_commands_refuse_to_write_over_a_recording_before_any_work(command, output, theirs, capsys):
    Path(theirs).parent.mkdir(exist_ok=True)
    Path(theirs).write_bytes(THEIRS[0])
    assert command.main(["missing", "-o", output]) == 2
    assert f"{theirs} exists and is not" in capsys.readouterr().err
    assert Path(theirs).read_bytes() == THEIRS[0]


@pytest.mark.parametrize(
    ("above", "folder", "file"),
    [(0o755, 0o700, 0o600), (0o2750, 0o750, 0o640), (0o2775, 0o700, 0o600)],
)
def test_a_private_file_is_its_owners_alone_unless_its_folder_is_shared(above, folder, file):
    Path().chmod(above)
    with files.atomic_write(Path("a/b/c"), private=True) as output:
        assert os.fstat(output.fileno()).st_mode & 0o777 == file
    assert [Path(name).stat().st_mode & 0o777 for name in ("a", "a/b")] == [folder, folder]
