"""Finds the loud sounds that no label claims."""

from dataclasses import dataclass, field
from statistics import fmean
from typing import NamedTuple

LOUD_DB = 14.0  # a loud sound stands this far above the room's level
ROOM_RISE_DB, ROOM_FALL_DB = 2.0, 6.0  # how far the room's level can move in a second
DROPOUT_DB = -90.0
CLAIM_SECONDS = 3.0  # labels have this long from the onset to claim a sound
PAUSE_SECONDS = 1.0  # after this pause, what follows a claimed sound needs its own claim
MAX_SECONDS = 600.0  # what goes on for longer is the room's new level
# A sound that varies less than this, and that the model takes for background, is a new room tone.
STEADY_DB, BACKGROUND_VOTE = 10.0, 0.6
SAME_ROOM_DB = 3.0  # steady sound this near the level before a dropout is the same room, back again
GUST_SECONDS = 0.7  # wind on the microphone is a rumble that lasts longer than a thump
GUST_BACKGROUND_VOTE = 0.3  # a rumble with a lower vote is some real sound


class Moment(NamedTuple):
    """What one decision says of the sound."""

    level_db: float
    background: float  # the model's vote for it
    rumbles: bool


@dataclass
class LoudSound:
    """A time in which the level stands well above the room's."""

    onset: float
    heard: float  # when it was last loud
    peak_db: float
    claimed: bool = False
    unknown: bool = False  # the labels have had their time, and none has claimed it
    first_moments: list[Moment] = field(default_factory=list)


class LoudSounds:
    """Follows one source's room level, and the loud sound that goes on, if there is one."""

    def __init__(self, step_seconds: float) -> None:
        self._step = step_seconds
        self._room_db: float | None = None
        self._before_dropout_db: float | None = None  # the room's level when there last was audio
        self.sound: LoudSound | None = None

    def push(self, time: float, moment: Moment, min_level_db: float, hold: float) -> None:
        """Takes one decision. An unknown sound ends after a pause of `hold` seconds."""
        level_db = moment.level_db
        if self._room_db is None:
            self._room_db = level_db
        loud = level_db >= max(self._room_db + LOUD_DB, min_level_db)
        if not (sound := self.sound):
            if loud:
                self.sound = LoudSound(time - self._step, time, level_db)
            else:
                self._follow(level_db)
            return
        if loud:
            sound.heard, sound.peak_db = time, max(sound.peak_db, level_db)
        if not loud or sound.claimed:
            self._follow(level_db)
        if not (sound.claimed or sound.unknown):
            sound.first_moments.append(moment)
            if time - sound.onset >= CLAIM_SECONDS:
                self._judge(sound)
        elif time - sound.heard > (hold if sound.unknown else PAUSE_SECONDS):
            self.sound = None
        elif time - sound.onset > MAX_SECONDS:
            self.sound, self._room_db = None, level_db

    def claim(self, heard: float) -> None:
        """A label was heard at that time."""
        if self.sound and heard > self.sound.onset:
            self.sound.claimed, self.sound.unknown = True, False

    def _follow(self, level_db: float) -> None:
        assert self._room_db is not None
        change = level_db - self._room_db
        # A steep fall shows that a sound was taken for the room, unless the audio dropped out.
        if change < -LOUD_DB / 2 and level_db > DROPOUT_DB:
            self._room_db += change / 4
        else:
            self._room_db += min(max(change, -ROOM_FALL_DB * self._step), ROOM_RISE_DB * self._step)
        if level_db > DROPOUT_DB and abs(change) < SAME_ROOM_DB:
            self._before_dropout_db = self._room_db

    def _judge(self, sound: LoudSound) -> None:
        later = sound.first_moments[len(sound.first_moments) // 2 :]
        level_db = fmean(one.level_db for one in later)
        background = fmean(one.background for one in later)
        # Many microphones begin with zeros, so the first steady sound is the room too.
        before_db = self._before_dropout_db
        is_back = before_db is None or abs(level_db - before_db) < SAME_ROOM_DB
        loudest = [one for one in sound.first_moments if one.level_db > sound.peak_db - STEADY_DB]
        is_gust = len(loudest) * self._step >= GUST_SECONDS and all(one.rumbles for one in loudest)
        if (is_back or background > BACKGROUND_VOTE) and sound.peak_db - level_db < STEADY_DB:
            self.sound, self._room_db = None, level_db
        elif is_gust and background > GUST_BACKGROUND_VOTE:
            sound.claimed = True
        else:
            sound.unknown = True
