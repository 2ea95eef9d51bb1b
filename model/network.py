"""The whole network: normalisation, conditional layers, pooling and dense layers.

Every part is causal and begins from zeros, exactly as the exported stream does.
"""

import torch
from torch import Tensor, nn
from torch.nn import functional

from .architecture import Architecture, Layer
from .errors import UsageError
from .layers import ConditionalLayer

# Normalisation works on the fourth root of mel power, where a mean is not ruled by its loudest
# frame and where zeros, unlike in decibels, stand for silence.
ROUNDING_POWER = 1e-14  # what float32 leaves of a constant signal is less than this
MIN_PEAK = 1e-10**0.25  # below -100 dBFS, nothing is turned up any further
FLOOR = 1e-7**0.25  # bands fade out 70 dB below the peak
LEVEL_OFFSET, CONTRAST_SCALE = 1.7, 2.5  # bring both inputs near zero mean and unit spread


def after_zeros(frames: Tensor, count: int) -> Tensor:
    return functional.pad(frames, (0, 0, count, 0))


def sliding_max(frames: Tensor, size: int) -> Tensor:
    """The maximum of each whole window of `size` frames in [batch, frames, features]."""
    image = frames.unsqueeze(2).permute(0, 3, 1, 2)
    return functional.max_pool2d(image, (size, 1), 1).permute(0, 2, 3, 1).squeeze(2)


def sliding_mean(frames: Tensor, size: int) -> Tensor:
    lag = torch.arange(frames.shape[1]) - torch.arange(frames.shape[1] - size + 1)[:, None]
    return ((lag >= 0) & (lag < size)).to(frames) / size @ frames


class Block(nn.Module):
    """A conditional layer with its batch norm, residual link and transfer function."""

    def __init__(self, spec: Layer, bands: int, channels: int, network: Architecture) -> None:
        super().__init__()
        self.layer = ConditionalLayer(spec, bands, channels)
        width = len(self.layer.bias)
        self.norm = nn.BatchNorm1d(width) if network.batch_norm else None
        self.activation = activation(network, width)
        same_shape = (self.layer.out_bands, spec.nodes, spec.stride) == (bands, channels, 1)
        if spec.residual and not same_shape:
            raise UsageError("a residual layer must keep the shape of its input, with stride 1")

    def forward(self, frames: Tensor) -> Tensor:
        padded = after_zeros(frames, self.layer.spec.past_frames)
        summed = self.layer(padded, biased=not self.norm)  # batch norm brings its own bias
        rows = summed.reshape(-1, len(self.layer.bias))
        if self.norm:
            rows = self.norm(rows)
        if self.layer.spec.residual:
            rows = rows + frames.reshape_as(rows)
        return self.activation(rows).view(summed.shape)


def activation(architecture: Architecture, width: int) -> nn.Module:
    return nn.PReLU(width) if architecture.activation == "prelu" else nn.ReLU(inplace=True)


class Network(nn.Module):
    def __init__(self, architecture: Architecture, mels: int, labels: int) -> None:
        super().__init__()
        self.architecture = architecture
        self.blocks = nn.Sequential()
        bands, channels = mels, 2
        for spec in architecture.layers:
            block = Block(spec, bands, channels, architecture)
            self.blocks.append(block)
            bands, channels = block.layer.out_bands, spec.nodes
        self.features = bands * channels
        width = self.features * len(architecture.pooling)
        self.dense = nn.Sequential()
        for nodes in architecture.dense:
            self.dense.extend([nn.Linear(width, nodes), activation(architecture, nodes)])
            width = nodes
        self.dropout = nn.Dropout(architecture.dropout)
        self.output = nn.Linear(width, labels)

    def normalise(self, mel: Tensor) -> Tensor:
        """Two inputs a band, both free of gain: its level against the recent loudest frame, and
        against its own recent mean."""
        peak_frames, mean_frames = self.architecture.peak_frames, self.architecture.mean_frames
        power = torch.relu(mel - ROUNDING_POWER)
        root = power.sqrt().sqrt()
        level = power.sum(2, keepdim=True).sqrt().sqrt()
        peak = sliding_max(after_zeros(level, peak_frames - 1), peak_frames).clamp(min=MIN_PEAK)
        mean = sliding_mean(after_zeros(root, mean_frames - 1), mean_frames)
        relative = torch.log(root / peak + FLOOR)
        contrast = relative - torch.log(mean / peak + FLOOR)
        inputs = [relative + LEVEL_OFFSET, contrast * CONTRAST_SCALE]
        banded = self.architecture.layers[0].mask == "bands"
        return torch.stack(inputs, dim=3 if banded else 2).flatten(2)

    def embed(self, hidden: Tensor) -> Tensor:
        """One embedding for each whole pooling window of the last layer's frames."""
        pools = {"mean": sliding_mean, "max": sliding_max}
        size = self.architecture.pooled_frames
        pooled = torch.cat([pools[kind](hidden, size) for kind in self.architecture.pooling], dim=2)
        return self.dense(pooled.flatten(0, 1)).unflatten(0, pooled.shape[:2])  # PReLU wants rows

    def classify(self, embedding: Tensor) -> Tensor:
        return self.output(embedding * self.dropout(torch.ones_like(embedding[:, :1])))

    def forward(self, mel: Tensor) -> Tensor:
        """Mel power [batch, frames, mels] to logits [batch, strides, labels]."""
        hidden = self.blocks(self.normalise(mel))
        return self.classify(self.embed(after_zeros(hidden, self.architecture.extra_frames)))

    def scores(self, mel: Tensor) -> Tensor:
        logits = self(mel)
        return logits.sigmoid() if self.architecture.output == "sigmoid" else logits.softmax(2)
