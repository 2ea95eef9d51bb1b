"""How often the sounds of a demo are named. It prints the table of docs/demo.md."""

import argparse
from collections import Counter
from collections.abc import Iterator
from statistics import median
from typing import Any

import numpy as np
from scipy.signal import butter, sosfilt

from mclnn.export.modelfile import load_model
from mclnn.model.audio import synthetic
from mclnn.stream import classify

from .data import DATA, fold_clips, shared_tool, split_of

scene = shared_tool("scene")
RATE = scene.RATE
MOST_CLIPS, TAKES = 12, 2  # each clip is heard in this many rooms
LEAD_SECONDS, TAIL_SECONDS, MOST_SECONDS = 4, 3, 6
PHONE_HZ = 500  # a phone's loudspeaker gives little below this
ON_STAGE = {
    "talk": "speech",
    "applaud": "clapping",
    "clap once": "clapping",
    "whistle (synthetic)": "whistling",
    "knock on a door": "door_wood_knock",
    "cough": "coughing",
    "sneeze": "sneezing",
    "laugh": "laughing",
    "scream": "scream",
    "snore": "snoring",
    "type": "keyboard_typing",
    "open a can": "can_opening",
    "pour water": "pouring_water",
    "clatter dishes": "dishes",
}
FROM_A_PHONE = (
    *("smoke_alarm", "doorbell", "glass_breaking", "siren", "crying_baby", "dog", "cat"),
    *("rooster", "gun_shot", "car_horn", "church_bells", "clock_alarm", "music"),
)


def recordings(label: str, fold: int) -> list[np.ndarray]:
    """Spread over ESC-50's fold and the home's clips. There are none of whistling."""
    if label == "whistling":
        randoms = map(np.random.default_rng, range(10**6, 10**6 + MOST_CLIPS))  # unseen seeds
        return [synthetic.SOUNDS[label](random, 3 * RATE, RATE) for random in randoms]
    paths = [path for path, own in fold_clips(fold).items() if own == label]
    paths += sorted((DATA / "home" / split_of(fold) / label).glob("*.ogg"))
    places = np.linspace(0, len(paths) - 1, min(MOST_CLIPS, len(paths))).astype(int)
    return [scene.trimmed(scene.read(paths[place]))[: MOST_SECONDS * RATE] for place in places]


def one_clap(applause: np.ndarray) -> np.ndarray:
    """Its loudest clap, faded out before the next."""
    clap = applause[max(0, np.abs(applause).argmax() - RATE // 200) :][: RATE // 8]
    return clap * np.linspace(1, 0, len(clap)) ** 2


def heard(sounds: list[np.ndarray], room: Any, model: str) -> Iterator[dict[str, float]]:
    """For each take, the labels that were announced, with the seconds from the onset to each."""
    for sound in sounds * TAKES:
        wet = room.hear(sound)[: len(sound) + RATE] * room.gain(20, 35)
        take = np.pad(wet, (LEAD_SECONDS * RATE, TAIL_SECONDS * RATE))
        take = (take + room.tone(len(take))) * room.gain(-60, -50)
        events = classify(take.clip(-1, 1), rate=RATE, model=model).events
        starts = [one for one in events if one.type == "start" and one.decided > LEAD_SECONDS]
        yield {one.label: one.decided - LEAD_SECONDS for one in reversed(starts)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="default")
    parser.add_argument("--fold", type=int, choices=(4, 5), default=5, help="4 is for choosing")
    given = parser.parse_args()
    room, about = scene.Room(split_of(given.fold), 0), load_model(given.model).description.about
    phone = butter(4, PHONE_HZ, "highpass", fs=RATE, output="sos")
    print("| sound | its name | named | after | no event at all | commonest other name |")
    print("| --- " * 6 + "|")
    for what, label in (*ON_STAGE.items(), *(("from a phone", one) for one in FROM_A_PHONE)):
        sounds = recordings(label, given.fold)
        if what == "clap once":
            sounds = list(map(one_clap, sounds))
        elif what == "from a phone":
            sounds = [sosfilt(phone, sound) for sound in sounds]
        takes = list(heard(sounds, room, given.model))
        delays = [take[label] for take in takes if label in take]
        others = Counter(other for take in takes if label not in take for other in take)
        cells = (
            what,
            about(label).name,
            f"{len(delays)} of {len(takes)}",
            f"{median(delays):.1f} s" if delays else "",
            str(takes.count({})),
            "".join(f"{about(other).name}, {count}" for other, count in others.most_common(1)),
        )
        print(f"| {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
