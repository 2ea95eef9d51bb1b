import re
from pathlib import Path

import numpy as np

from mclnn.stream.measure.train import main
from tests.rigs import needs, sounds
from tests.rigs.lessons import in_process, pump, recorded

needs.module("torch")

QUICK = """
base = "fine-tune"
[data]
collections = [{ variants = 2 }]
synthetic_noises = 4
restless_noises = 0
[training]
batches_per_epoch = 30
batch_size = 4
"""


def test_an_annotated_recording_is_learned_and_the_verdict_is_the_listeners():
    from mclnn.model.training.checkpoint import Checkpoint

    takes = [recorded(pump(seed), seed, seconds=2) for seed in range(7)]
    sounds.save(Path("data/cellar.wav"), np.concatenate(takes))
    lines = [f"{6 * n + 2}\t{6 * n + 4}\tWhine\n" for n in range(7)]
    Path("data/cellar.txt").write_text("".join(lines))
    sounds.save(Path("data/door.wav"), sounds.doorbell(0))
    Path("data/door.txt").write_text("0\t1\trare")
    Path("quick.toml").write_text(QUICK)
    arguments = "data --from default --preset quick.toml --map whine=pump --epochs 2 -o run"
    shown = in_process(main, *arguments.split()).stdout
    assert re.search(r"pump +1 of 1 +100% +27% to 100%", shown)
    assert "no validation clip: rare" in shown
    assert re.search(r"False alarms in \d+ s of background: none", shown)
    best = Checkpoint.load(Path("run/best.pt"))
    assert {"pump", "dog"} <= set(best.labels)
    assert best.training.epoch == 2


def test_a_label_that_scores_on_a_built_in_sound_is_said_to_clash_with_it():
    from mclnn.model.training.checkpoint import SHIPPED, Checkpoint
    from mclnn.stream.measure.verdict import judge

    checkpoint = Checkpoint.load(SHIPPED)
    copied, copy = (checkpoint.labels.index(label) for label in ("dog", "rain"))
    for parameter in checkpoint.network.output.parameters():
        parameter.data[copy] = parameter.data[copied]
    verdict = judge(checkpoint, {"rain"}, [])
    assert verdict.clashes["rain"][0] == "dog"
    assert "'rain' clashes with dog" in "".join(verdict.lines())
