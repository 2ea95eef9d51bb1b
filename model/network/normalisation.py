"""From mel power [batch, frames, mels] to the network's inputs: a level and a change a band."""

from collections.abc import Iterable

import torch
from torch import Tensor, nn

from .architecture import Architecture
from .sliding import after_zeros, sliding_max, sliding_mean

# Running normalisation works on the fourth root of mel power, for two reasons. A mean of roots is
# not ruled by its loudest frame, and a state of zeros means silence, which in decibels it does not.
ROUNDING_POWER = 1e-14  # float32 rounding turns a constant signal into less mel power than this
MIN_PEAK = 1e-10**0.25  # below -100 dBFS, nothing is turned up any further
FLOOR = 1e-7**0.25  # bands fade out 70 dB below the peak
LEVEL_OFFSET, CONTRAST_SCALE = 1.7, 2.5  # bring both inputs near zero mean and unit spread

CLIP_RANGE_DB = 80.0
DELTA_FRAMES = 9


def running(mel: Tensor, architecture: Architecture) -> list[Tensor]:
    """Against the recent loudest frame, and against the band's own recent mean. Both are causal."""
    peak_frames, mean_frames = architecture.peak_frames, architecture.mean_frames
    power = torch.relu(mel - ROUNDING_POWER)
    root = power.sqrt().sqrt()
    level = power.sum(2, keepdim=True).sqrt().sqrt()
    peak = sliding_max(after_zeros(level, peak_frames - 1), peak_frames).clamp(min=MIN_PEAK)
    mean = sliding_mean(after_zeros(root, mean_frames - 1), mean_frames)
    relative = torch.log(root / peak + FLOOR)
    contrast = relative - torch.log(mean / peak + FLOOR)
    return [relative + LEVEL_OFFSET, contrast * CONTRAST_SCALE]


def clip_wide(mel: Tensor, architecture: Architecture) -> list[Tensor]:
    """The paper's: decibels below the clip's loudest bin, and their slope over 9 frames."""
    level = 10 * mel.clamp(min=1e-30).log10()
    level = (level - level.amax((1, 2), keepdim=True)).clamp(min=-CLIP_RANGE_DB)
    half, frames = DELTA_FRAMES // 2, mel.shape[1]
    ramp = torch.arange(-half, half + 1).to(mel)
    slopes = level.unfold(1, DELTA_FRAMES, 1) @ (ramp / ramp.square().sum())
    first_frames = torch.arange(frames) - (2 * half if architecture.lagged_deltas else half)
    return [level, slopes[:, first_frames.clamp(0, frames - DELTA_FRAMES)]]


class ZScore(nn.Module):
    """Gives each input feature zero mean and unit spread over the training clips."""

    mean: Tensor
    spread: Tensor

    def __init__(self, features: int) -> None:
        super().__init__()
        self.register_buffer("mean", torch.zeros(features))
        self.register_buffer("spread", torch.ones(features))

    def forward(self, inputs: Tensor) -> Tensor:
        return (inputs - self.mean) / self.spread

    def fit(self, batches: Iterable[Tensor]) -> None:
        """Takes its statistics from the training clips' inputs, one batch in memory at a time."""
        count, sums = 0, self.mean.new_zeros(2, len(self.mean), dtype=torch.float64)
        for batch in batches:
            frames = batch.flatten(0, 1).double()
            sums += torch.stack([frames.sum(0), frames.square().sum(0)])
            count += len(frames)
        mean, square = sums / count
        self.mean.copy_(mean)
        # A band that the recordings never fill must not be turned up without bound.
        self.spread.copy_((square - mean.square()).clamp(min=0.01).sqrt())
