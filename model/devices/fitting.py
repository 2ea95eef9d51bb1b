"""Makes a template from one take. docs/devices.md gives the method.

The constants were chosen on 60 devices and 1.5 hours of other sounds, none of them test data.
"""

from dataclasses import dataclass

import numpy as np

from ..audio.frontend import Floats
from .peaks import FRONT_END, STEP_SECONDS, Peaks, largest_near, own_bins, peaks_of, presence, ramp
from .take import SteadySound, find_sound, room_db
from .template import HIGHEST_THRESHOLD, MAX_PATTERNS, PATTERN_STEPS, WEIGHT_UNIT, Pattern, Template

# A sound is a device if peaks hold this share of its power, and steady ones that share of theirs.
DEVICE_PEAK_SHARE, DEVICE_STEADY_SHARE = 0.35, 0.42
CUT_CLOSE_SHARE = 0.7  # both shares, where the room is never heard alone; else its hum would do
AUDIBLE_DB = (-38.0, -5.0)  # against the loudest pitch: from no weight to a full one
TILT_DB_PER_OCTAVE = 3.0  # noise and talk are weaker at high pitches
ABOVE_ROOM_DB = 10.0
BEGUN_DB = 20.0  # a pitch has begun once it is within this of its loudest
SHARE_POWER = 0.8  # under 1, so that a long note does not outweigh the short ones
CAMERA_HZ = 3_600  # audio at 8 kHz holds nothing higher
CAMERA_LOSS = 0.25  # if more of the weight lies above that, the lower pitches get their own pattern

LEAD_STEPS = 6  # before the onset, where the pitches must be absent
ATTACK_STEPS, BUZZ_STEPS, SHORT_STEPS, LONG_STEPS = 4, 8, 14, PATTERN_STEPS - LEAD_STEPS
LATER_STEPS = 24  # from one later pattern to the next
TAIL_STEPS = 10  # after the end, where they must be absent again
RICH_PITCHES = 4  # a buzzer needs as many
WEAK_PITCHES = 1.5

# Other sounds match more of a pattern whose weight lies in few pitches or few cells, whose own take
# was heard only in part, or that has little negative weight. This is a linear fit of the best
# false match to those four, plus a margin.
THRESHOLD_BASE = 0.16
THRESHOLD_SLOPES = (0.45, 1.16, 0.31, 0.12)
LOWEST_THRESHOLD = 0.5  # another tune on the same chime shares some notes
QUICK_MARGIN = 0.07  # one note of another sound can fill the quick pattern
WHOLE_THRESHOLD_CAP = 0.9  # other patterns are dropped if they need too much; this one must stay
HIGHEST_LATER_THRESHOLD = 0.8  # a stretch that needs more is a mere tone ringing out
ATTACK_THRESHOLD = 0.55


@dataclass(frozen=True)
class _Notes:
    """A take at its own pitches. Each array is [steps, pitches], padded by `PATTERN_STEPS`."""

    heard: Floats  # the presence
    wanted: Floats  # how much the presence counts for the device
    unwanted: Floats  # how much it would count against it

    @property
    def span(self) -> tuple[int, int]:
        """The first step of the sound, and the first after it."""
        totals = self.wanted.sum(axis=1)
        return int(np.argmax(totals > 0.2 * totals.max())), int(np.flatnonzero(totals)[-1]) + 1

    def shares(self, start: int, end: int) -> Floats:
        """Each pitch's share of the weight in a stretch."""
        shares = self.wanted[start:end].sum(axis=0) ** SHARE_POWER
        return shares / max(shares.sum(), 1e-9)

    def pitch_count(self, start: int, end: int) -> float:
        """How many pitches of equal weight the stretch is worth."""
        return 1 / max(float(np.square(self.shares(start, end)).sum()), 1e-9)

    def pattern(self, start: int, end: int, margin: float = 0) -> Pattern:
        wanted, unwanted = self.wanted[start:end], self.unwanted[start:end]
        weights = wanted / np.maximum(wanted.sum(axis=0), 1e-9)
        weights -= unwanted / np.maximum((unwanted > 0).sum(axis=0), LEAD_STEPS)
        weights *= self.shares(start, end)
        weights /= max((weights * self.heard[start:end]).sum(), 0.2)
        return Pattern(
            weights=np.round(weights / WEIGHT_UNIT).astype(int).tolist(),
            threshold=round(_threshold(weights) + margin, 3),
        )


def _threshold(weights: Floats) -> float:
    positive, negative = np.maximum(weights, 0), np.maximum(-weights, 0)
    if not (total := positive.sum()):
        return 1.0
    risks = [
        np.linalg.norm(positive.sum(axis=0)) / total,
        np.linalg.norm(positive) / total,
        total - 1,
        1 - negative.sum() / total,
    ]
    return max(LOWEST_THRESHOLD, THRESHOLD_BASE + float(np.dot(THRESHOLD_SLOPES, risks)))


def template_of(samples: Floats, *, force: bool = False) -> Template | None:
    """The template of the device in a take, which is mono at 16 kHz.

    None if the take has no steady pitches. With `force`, None only if it has no peaks at all.
    """
    if not len(samples):
        return None
    # A take that was cut close never lets the room be heard, so silence then stands in for it.
    silence = max(len(samples) // 4, FRONT_END.rate // 2)
    tries = (0, DEVICE_PEAK_SHARE, DEVICE_STEADY_SHARE), (silence, CUT_CLOSE_SHARE, CUT_CLOSE_SHARE)
    for lead, peak_share, steady_share in tries:
        peaks = peaks_of(np.pad(samples, (lead, 0)))
        found = find_sound(peaks, force=force)
        if found and (
            force or (found.peak_share >= peak_share and found.steady_share >= steady_share)
        ):
            return _template(peaks, found, lead / FRONT_END.rate)
    return None


def _template(peaks: Peaks, found: SteadySound, lead_seconds: float) -> Template | None:
    notes = _notes(peaks, found)
    if not notes.wanted.any():
        return None
    onset, end = notes.span
    start, last = onset - LEAD_STEPS, end + TAIL_STEPS
    whole = notes.pattern(start, min(onset + LONG_STEPS, last))
    whole = whole.model_copy(update={"threshold": min(whole.threshold, WHOLE_THRESHOLD_CAP)})
    others = [_quick_pattern(notes)]
    high = found.pitches_hz > CAMERA_HZ
    if notes.shares(start, onset + LONG_STEPS)[high].sum() > CAMERA_LOSS and not high.all():
        low_notes = _notes(peaks, found, CAMERA_HZ)
        others.append(low_notes.pattern(start, min(onset + LONG_STEPS, last)))
    # Later stretches let a clear part carry a masked one, and keep a long tune's event on.
    least = 0.35 * notes.wanted[start : onset + LONG_STEPS].sum()
    for first in range(onset + LONG_STEPS // 2, end - LONG_STEPS // 2, LATER_STEPS):
        if notes.wanted[first : first + PATTERN_STEPS].sum() >= least:
            later = notes.pattern(first, first + PATTERN_STEPS)
            others += [later] if later.threshold <= HIGHEST_LATER_THRESHOLD else []
    usable = [pattern for pattern in others if pattern.threshold <= HIGHEST_THRESHOLD]
    attack = notes.pattern(start, onset + ATTACK_STEPS)
    return Template(
        pitches_hz=found.pitches_hz.tolist(),
        patterns=[whole, *usable][:MAX_PATTERNS],
        attack=attack.model_copy(update={"threshold": ATTACK_THRESHOLD}),
        onset_seconds=round(max(0, (onset - PATTERN_STEPS) * STEP_SECONDS - lead_seconds), 2),
        seconds=round((end - onset) * STEP_SECONDS, 2),
        weak=notes.pitch_count(start, onset + LONG_STEPS) < WEAK_PITCHES,
    )


def _quick_pattern(notes: _Notes) -> Pattern:
    """The first 0.7 s. Of a buzzer it takes 0.4 s, and does not mind how long the buzz goes on."""
    onset, end = notes.span
    start, buzz_end = onset - LEAD_STEPS, onset + BUZZ_STEPS
    totals = notes.wanted[onset:end].sum(axis=1)
    full = np.flatnonzero(totals >= totals.max() / 2)
    unbroken = len(full) >= max(ATTACK_STEPS, 0.8 * (full[-1] + 1))
    same_pitches = np.minimum(notes.shares(start, buzz_end), notes.shares(start, end)).sum() >= 0.7
    if unbroken and same_pitches and notes.pitch_count(start, buzz_end) >= RICH_PITCHES:
        return notes.pattern(start, min(buzz_end, onset + full[-1] + 1), QUICK_MARGIN)
    return notes.pattern(start, onset + SHORT_STEPS, QUICK_MARGIN)


def _notes(peaks: Peaks, found: SteadySound, highest_hz: float = FRONT_END.rate) -> _Notes:
    pitches_hz, heard = found.pitches_hz, presence(peaks, found.pitches_hz, highest_hz)
    level_db = peaks.wide_db[:, own_bins(pitches_hz)]
    counts = np.zeros(heard.shape, bool)
    counts[found.steps] = (level_db >= room_db(level_db) + ABOVE_ROOM_DB)[found.steps]
    tilted_db = level_db + TILT_DB_PER_OCTAVE * np.log2(pitches_hz)
    loudest_db = tilted_db[counts & (heard > 0.3)].max(initial=tilted_db.min())
    wanted = heard * counts * ramp(tilted_db - loudest_db, AUDIBLE_DB)
    wanted[wanted < 0.1] = 0
    # A step's slack to either side allows for a rhythm that falls between the steps.
    unwanted = ramp(largest_near(heard, 1, 1), (0.5, 0))
    loud = counts & (level_db >= level_db[found.steps].max(axis=0) - BEGUN_DB)
    unwanted[~np.logical_or.accumulate(largest_near(loud, 0, 1))] = 1
    padding = ((PATTERN_STEPS, PATTERN_STEPS), (0, 0))
    # What came before the take is taken to be silence. Of what came after, nothing is known.
    unwanted = np.pad(unwanted, padding, constant_values=((1, 0), (0, 0)))
    return _Notes(np.pad(heard, padding), np.pad(wanted, padding), unwanted)
