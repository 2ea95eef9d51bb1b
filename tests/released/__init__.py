"""Small files that release 0.1.0 (commit 7719129) wrote or read. They must never be made again.

Its commands were run on the clips of `write_clips`:

    mclnn-train data --preset live.toml -o run          run/best.pt is checkpoint.pt
    mclnn-export checkpoint.pt -o model.onnx
    mclnn-train data --preset paper.toml -o paper       paper/last.pt is unfinished.pt
    mclnn-eval data --checkpoint unfinished.pt          results.json
    mclnn-search data -o found.json --budget 20 --features 2        and evaluations.json

expected.json holds what that release read from the presets and settings.toml, and the scores that
it gave `probe()`.
"""

from pathlib import Path

import numpy as np
import soundfile

FOLDER = Path(__file__).parent
RATE = 16_000
PITCHES = {"low": 300, "高い": 2_500}


def note(hz):
    """One second of a falling tone over a faint buzz, with nothing random in it."""
    time = np.arange(RATE) / RATE
    buzz = sum(np.sin(2 * np.pi * 97 * k * time + k * k) for k in range(1, 80))
    return (0.3 * np.sin(2 * np.pi * hz * time * (1 - time / 20)) + 1e-3 * buzz).astype(np.float32)


def probe():
    return np.concatenate([note(hz) for hz in (310, 310, 2_400)])


def write_clips(folder):
    folder.mkdir()
    rows = ["file,label,fold"]
    for label, hz in PITCHES.items():
        for take in range(6):
            soundfile.write(folder / f"{hz}-{take}.wav", note(hz * (1 + take / 50)), RATE)
            rows.append(f"{hz}-{take}.wav,{label},{take % 3 + 1}")
    (folder / "clips.csv").write_text("\n".join(rows), encoding="utf-8")
    return folder
