"""The event rule: from votes and levels to one `start` and one `end` for each sound."""

import math
from collections import defaultdict, deque
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np

from ...export.modelfile import Description
from ...model.audio.frontend import Floats
from ...model.network.architecture import BACKGROUND
from ..settings.rules import UNKNOWN_SOUND
from .hiss import BareHiss
from .rules import Rule
from .unknown import LoudSounds, Moment

# `python -m benchmarks.event_rule` shows what each is worth. The first four time the onsets.
RISE_DB = 6.0  # a sound stands out when it is this far above the floor
FLOOR_DB_PER_SECOND = 3.0  # the floor falls at once, and climbs this fast
ONSET_GAP_SECONDS = 1.0  # quiet this long separates one onset from the next
RECENT_SECONDS = 2.0  # a vote may be for a sound that was heard this long ago
# Each doubt moves a label's threshold by this share of the way toward 1.
STEADY_DOUBT = 0.6  # nothing has stood out lately; small models take steady hiss for their labels
RIVAL_DOUBT = 0.6  # times the highest vote for another sound, which may be this one's true name
BACKDROP_DOUBT = 0.8  # people have been talking, or music playing; alerts are never doubted for it
BACKDROP_SECONDS = 2.0  # talk and music are remembered for about this long
RELEASE = 0.3  # an event goes on while its vote keeps this share of its threshold
FADE_DB = 30.0  # and while the level stays within this of its loudest
SILENT_DB = -120.0
# The vote of a cadence or a device. It comes after the sound, and holds under louder ones.
CERTAIN = 0.99999


class Change(NamedTuple):
    """A label went on or off. Times are seconds into the source."""

    type: Literal["start", "end"]
    label: str
    time: float
    decided: float
    score: float
    level_db: float  # the loudest so far, in dBFS


@dataclass
class Sound:
    """A label that is gathering evidence, or is on."""

    onset: float
    floor_db: float
    peak_db: float
    heard: float  # when it was last heard
    evidence: float = 0.0  # seconds at a score of 1, or their equivalent
    score: float = 0.0  # the highest so far
    of_hiss_until: float = -math.inf  # until then, its vote may be for a bare hiss


class Detector:
    """Decides when each of one source's labels goes on and off. docs/model.md gives the rule."""

    def __init__(self, description: Description, rules: dict[str, Rule]) -> None:
        self._labels, self._backdrop = description.labels, set(description.roles.backdrop)
        self._heard_through_talk = self._backdrop | set(description.alert_labels)
        self._background = self._labels.index(BACKGROUND) if BACKGROUND in self._labels else None
        self._step = description.stride_seconds
        self._memory = description.pooled_strides * self._step  # how long a score outlives a sound
        self._fading = min(1, self._step / BACKDROP_SECONDS)
        self.set_rules(rules)
        self._levels: deque[float] = deque(maxlen=math.ceil(RECENT_SECONDS / self._step))
        self._pending: dict[str, Sound] = {}
        self.on: dict[str, Sound] = {}  # ignored labels too: they still claim a loud sound
        self._forget()

    @property
    def confirming(self) -> bool:
        """A label is gathering evidence."""
        return bool(self._pending)

    @property
    def decisions_to_next_start(self) -> int:
        """The fewest in which a label could gather the evidence that it lacks."""
        lacking = self._least_confirm_seconds
        for label, sound in self._pending.items():
            lacking = min(lacking, self._rules[label].confirm_seconds - sound.evidence)
        # A decision adds a little less than its own length, at most.
        return math.floor(max(0, lacking) / self._step + 1e-6) + 1

    def set_rules(self, rules: dict[str, Rule]) -> None:
        """Takes other rules for the same labels. Events that are on go on under them."""
        self._rules = rules
        watched = (rule.confirm_seconds for rule in rules.values() if rule.watched)
        self._least_confirm_seconds = min(watched, default=0)
        self._releases = np.array(
            [rules[label].threshold * RELEASE if label in rules else 2 for label in self._labels],
            np.float32,
        )

    def _forget(self) -> None:
        self._levels.clear()
        self._pending.clear()
        self._floor_db: float | None = None
        self._stood_out = self._onset = -math.inf
        self._peak_db = SILENT_DB
        self._hiss = BareHiss()
        self._loud = LoudSounds(self._step)
        self._talk = 0.0  # the recent mean of the highest vote for speech or music

    def push(
        self, start: float, votes: Floats, levels_db: list[float], rumbles: list[bool] | None = None
    ) -> list[Change]:
        """Takes the votes [decisions, labels] and the levels that follow the time `start`.

        `rumbles` says which of the decisions hold little but low pitches.
        """
        candidates: dict[int, dict[str, float]] = defaultdict(dict)
        rows, columns = np.nonzero(votes >= self._releases)
        for row, column in zip(rows.tolist(), columns.tolist(), strict=True):
            candidates[row][self._labels[column]] = votes.item(row, column)
        changes: list[Change] = []
        for row, level_db in enumerate(levels_db):
            time = round(start + (row + 1) * self._step, 6)
            self._follow_level(time, level_db)
            self._talk -= self._talk * self._fading
            if self.on or self._pending or row in candidates:
                high = candidates[row]
                backdrop = max((high.get(label, 0) for label in self._backdrop), default=0)
                self._talk += backdrop * self._fading
                changes += self._ends(time, level_db, high) + self._starts(time, level_db, high)
            background = 0.0 if self._background is None else votes.item(row, self._background)
            moment = Moment(level_db, background, bool(rumbles and rumbles[row]))
            changes += self._unknown_sound(time, moment, candidates[row])
        return [change for change in changes if self._rules[change.label].watched]

    def close(self, time: float) -> list[Change]:
        """Ends every event, and forgets all that was heard."""
        changes = [self._end(label, time) for label in list(self.on)]
        self._forget()
        return [change for change in changes if self._rules[change.label].watched]

    def _follow_level(self, time: float, level_db: float) -> None:
        self._levels.append(level_db)
        self._hiss.push(level_db)
        # The floor begins low, so that a sound which is there from the start stands out too.
        floor_db = level_db - 3 * RISE_DB if self._floor_db is None else self._floor_db
        self._floor_db = min(
            level_db, max(floor_db + FLOOR_DB_PER_SECOND * self._step, level_db - 60)
        )
        if level_db >= self._floor_db + RISE_DB:
            if time - self._stood_out > ONSET_GAP_SECONDS or level_db > self._peak_db + 2 * RISE_DB:
                self._onset, self._peak_db = time - self._step, level_db
            self._stood_out, self._peak_db = time, max(self._peak_db, level_db)

    def _unknown_sound(self, time: float, moment: Moment, votes: dict[str, float]) -> list[Change]:
        """Keeps `unknown_sound` on while there is a loud sound that no label has claimed."""
        loud, rule = self._loud, self._rules[UNKNOWN_SOUND]
        loud.push(time, moment, rule.min_level_db, self._longest_pause(UNKNOWN_SOUND))
        if loud.sound:
            for label, sound in self.on.items():
                if label != UNKNOWN_SOUND:
                    loud.claim(sound.heard)
            # A few words are talk, even if they are too few for an event.
            if any(
                votes.get(one, 0) >= self._rules[one].threshold
                for one in self._backdrop & votes.keys()
            ):
                loud.claim(time)
        was_on = UNKNOWN_SOUND in self.on
        if not (loud.sound and loud.sound.unknown):
            return [self._end(UNKNOWN_SOUND, time)] if was_on else []
        onset, heard, peak_db = loud.sound.onset, loud.sound.heard, loud.sound.peak_db
        self.on[UNKNOWN_SOUND] = Sound(onset, SILENT_DB, peak_db, heard)
        return [] if was_on else [Change("start", UNKNOWN_SOUND, onset, time, 0.0, peak_db)]

    def _ends(self, time: float, level_db: float, votes: dict[str, float]) -> list[Change]:
        changes = []
        for label, sound in list(self.on.items()):
            if label in votes:
                self._hear(sound, time, level_db, votes[label])
            if label != UNKNOWN_SOUND and time - sound.heard > self._longest_pause(label):
                changes.append(self._end(label, time))
        return changes

    def _longest_pause(self, label: str) -> float:
        """The seconds that an event outlasts. Half a step more keeps rounding from deciding."""
        return self._rules[label].hold_seconds + self._step / 2

    def _hear(self, sound: Sound, time: float, level_db: float, vote: float) -> None:
        sound.score, sound.peak_db = max(sound.score, vote), max(sound.peak_db, level_db)
        above_floor = min(sound.floor_db + RISE_DB, sound.peak_db - RISE_DB)
        if vote >= CERTAIN or level_db >= max(above_floor, sound.peak_db - FADE_DB):
            sound.heard = time

    def _end(self, label: str, time: float) -> Change:
        sound = self.on.pop(label)
        return Change("end", label, sound.heard, time, sound.score, sound.peak_db)

    def _starts(self, time: float, level_db: float, votes: dict[str, float]) -> list[Change]:
        changes: list[Change] = []
        pending, self._pending = self._pending, {}
        waiting = [
            label
            for label, vote in votes.items()
            if label not in self.on and (label in pending or vote >= self._rules[label].threshold)
        ]
        if not waiting:
            return changes
        recent_db, since = max(self._levels), time - self._stood_out
        steady = since > RECENT_SECONDS + self._step / 2
        if (
            steady
            and since <= self._memory + RECENT_SECONDS
            and recent_db < self._peak_db - RISE_DB
        ):
            # The sound has gone, and only its tail is left in the pooling window.
            waiting = [label for label in waiting if votes[label] >= CERTAIN]
        for label in sorted(waiting, key=votes.__getitem__, reverse=True):
            rule, vote = self._rules[label], votes[label]
            # A steady sound must still be there, or the silence that ends the audio could name it.
            if (level_db if steady else recent_db) < rule.min_level_db:
                continue
            sound = self._pending[label] = pending.get(label) or self._new_sound(time, recent_db)
            self._hear(sound, time, level_db, vote)
            if self._hiss.is_all_there_is and label not in self._heard_through_talk:
                sound.of_hiss_until = time + self._memory
            threshold = self._threshold(label, votes, steady or time <= sound.of_hiss_until)
            sureness = (vote - threshold) / (1 - threshold + 1e-6)
            sound.evidence = max(0, sound.evidence + self._step * max(sureness, -1))
            if vote >= threshold and sound.evidence >= rule.confirm_seconds:
                self.on[label] = self._pending.pop(label)
                changes.append(Change("start", label, sound.onset, time, vote, sound.peak_db))
        return changes

    def _threshold(self, label: str, votes: dict[str, float], steady: bool) -> float:
        """The rule's own, moved toward 1 by each reason for doubt."""
        room = 1 - self._rules[label].threshold
        if steady:
            room *= 1 - STEADY_DOUBT
        rivals = votes.keys() - self._backdrop - {label}
        room *= 1 - RIVAL_DOUBT * max((votes[rival] for rival in rivals), default=0)
        if label not in self._heard_through_talk:
            room *= 1 - BACKDROP_DOUBT * self._talk
        return 1 - room

    def _new_sound(self, time: float, peak_db: float) -> Sound:
        assert self._floor_db is not None
        onset = self._onset if time - self._onset <= self._memory else time - RECENT_SECONDS / 2
        return Sound(onset, self._floor_db, peak_db, max(onset + self._step, self._stood_out))
