"""Each example in docs/python.md works as it is printed."""

import re
from pathlib import Path

import numpy as np
import pytest

import mclnn.stream
from tests.rigs import needs, sounds

PAGE = (needs.ROOT / "docs/python.md").read_text()
EXAMPLES = re.findall(r"```python\n(.*?)```", PAGE, re.DOTALL)
SIREN = sounds.sound("siren", after=0)


def washer():
    """A tune of four steady notes, between pauses."""
    time = np.arange(round(0.3 * sounds.RATE)) / sounds.RATE
    notes = [0.2 * np.sin(2 * np.pi * hz * time) for hz in (1319, 1568, 2093, 1760)]
    tune = np.pad(np.concatenate(notes), 3 * sounds.RATE).astype(np.float32)
    return tune + sounds.hiss(len(tune) / sounds.RATE)


@pytest.mark.parametrize("example", EXAMPLES, ids=range(len(EXAMPLES)))
def test_an_example_names_its_sound(example, capsys, monkeypatch):
    def listen_to_files(*urls, device=None, **options):
        """A recording stands in for each camera and microphone."""
        files = [sounds.save(Path(f"{number}.wav"), SIREN) for number in range(len(urls) or 1)]
        return listen(*files, **options)

    listen = mclnn.stream.listen
    monkeypatch.setattr(mclnn.stream, "listen", listen_to_files)
    sounds.save(Path("yard.wav"), SIREN)
    sounds.save(Path("washer.wav"), washer())
    samples = np.repeat(SIREN, 3)
    exec(example, {"samples": samples, "blocks": np.split(samples, 10)})
    assert ("washer" if "washer" in example else "siren") in capsys.readouterr().out
