"""The whole network: normalisation, conditional layers, pooling and dense layers.

Called on mel frames, it is causal and begins from zeros, exactly as the exported stream does.
`segment_logits` is the paper's way, which sees whole segments only.
"""

from collections.abc import Callable

import torch
from torch import Tensor, nn
from torch.nn import functional

from ..common.errors import UsageError
from .architecture import Architecture
from .layers import ConditionalLayer, LocalLayer
from .normalisation import ZScore, clip_wide, running
from .sliding import after_zeros, flattened, sliding_max, sliding_mean

POOLS = {"mean": sliding_mean, "max": sliding_max, "flatten": flattened}
EARLY_GAIN = 1 / 8  # for `pooled_nodes`, which are far stronger than the last layer's sparse ones

Past = Callable[[Tensor, int], Tensor]  # puts that many earlier frames before a layer's input


def dropped(values: Tensor, share: float, training: bool) -> Tensor:
    """Dropout. torch's own draws its mask several times slower on a CPU."""
    if not (training and share):
        return values
    return values * (torch.rand_like(values).ge_(share) / (1 - share))


class ActivatedLayer(nn.Module):
    """A conditional layer with its batch norm, residual link and transfer function."""

    def __init__(self, network: Architecture, place: int, bands: int, channels: int) -> None:
        super().__init__()
        spec = network.layers[place]
        self.layer = ConditionalLayer(spec, bands, channels)
        width = len(self.layer.bias)
        self.norm = nn.BatchNorm1d(width) if network.batch_norm else None
        self.slopes = width
        if network.frame_slopes:
            self.slopes = network.frames_into(place + 1) * self.layer.out_bands * spec.nodes
        self.activation = activation(network, self.slopes)
        same_shape = (self.layer.out_bands, spec.nodes, spec.stride) == (bands, channels, 1)
        if spec.residual and not same_shape:
            raise UsageError("a residual layer must keep the shape of its input, with stride 1")

    def forward(self, frames: Tensor, with_past: Past | None = after_zeros) -> Tensor:
        past = self.layer.spec.past_frames
        padded = with_past(frames, past) if with_past else frames
        summed = self.layer(padded, biased=not self.norm)  # batch norm brings its own bias
        rows = summed.reshape(-1, len(self.layer.bias))
        if self.norm:
            rows = self.norm(rows)
        if self.layer.spec.residual:
            rows = rows + (frames if with_past else frames[:, past:]).reshape_as(rows)
        return self.activation(rows.view(-1, self.slopes)).view(summed.shape)


def activation(architecture: Architecture, width: int) -> nn.Module:
    return nn.PReLU(width) if architecture.activation == "prelu" else nn.ReLU(inplace=True)


class Network(nn.Module):
    """An MCLNN, from mel power [batch, frames, mels] to a logit for each stride and label."""

    def __init__(self, architecture: Architecture, mels: int, labels: int) -> None:
        super().__init__()
        self.architecture = architecture
        bands, channels = mels, architecture.inputs_per_band
        self.z_score = ZScore(bands * channels) if architecture.z_score else None
        self.blocks, self.local, early_features = nn.ModuleList(), None, 0
        for place, spec in enumerate(architecture.layers):
            if spec.local:
                transfer = activation(architecture, spec.nodes)
                self.local = LocalLayer(
                    spec, bands * channels, architecture.pooled_frames, transfer
                )
                bands, channels = 1, spec.nodes
            else:
                block = ActivatedLayer(architecture, place, bands, channels)
                self.blocks.append(block)
                bands, channels = block.layer.out_bands, spec.nodes
                early_features += bands * spec.pooled_nodes
        self.features = bands * channels + early_features
        width = self.features * sum(
            architecture.pooled_frames if kind == "flatten" else 1 for kind in architecture.pooling
        )
        self.dense = nn.Sequential()
        for nodes in architecture.dense:
            self.dense.extend([nn.Linear(width, nodes), activation(architecture, nodes)])
            width = nodes
        self.dropout = nn.Dropout(architecture.dropout)
        self.output = nn.Linear(width, labels)

    @property
    def device(self) -> torch.device:
        return self.output.weight.device

    @property
    def layers(self) -> list[ConditionalLayer | LocalLayer]:
        """Those that see a window of frames, the first one first."""
        return [one for one in self.modules() if isinstance(one, ConditionalLayer | LocalLayer)]

    def normalise(self, mel: Tensor) -> Tensor:
        """Inputs that are free of gain, before any z-scoring."""
        architecture = self.architecture
        causal = architecture.normalisation == "running"
        inputs = (running if causal else clip_wide)(mel, architecture)
        axis = 3 if architecture.layers[0].mask == "bands" else 2
        return torch.stack(inputs[: architecture.inputs_per_band], axis).flatten(2)

    def hidden(self, inputs: Tensor, with_past: Past | None = after_zeros) -> Tensor:
        """The frames to pool: the last conditional layer's, then the `pooled_nodes` of any.

        Without `with_past`, each layer gives only the frames whose whole window it has.
        """
        architecture = self.architecture
        frames = self.z_score(inputs) if self.z_score else inputs
        frames = dropped(frames, architecture.input_dropout, self.training)
        early = []
        for number, (block, spec) in enumerate(zip(self.blocks, architecture.layers, strict=False)):
            frames = dropped(frames, architecture.layer_dropout if number else 0, self.training)
            frames = block(frames, with_past)
            if spec.pooled_nodes:
                by_band = frames.unflatten(2, (-1, spec.nodes))
                early.append(EARLY_GAIN * by_band[..., : spec.pooled_nodes].flatten(2))
        newest = [one[:, -frames.shape[1] :] for one in early]
        return torch.cat([frames, *newest], 2) if early else frames

    def embed(self, hidden: Tensor, stride: int = 1) -> Tensor:
        """One embedding for every `stride`th whole pooling window of the last layer's frames."""
        architecture, batch = self.architecture, len(hidden)
        if self.local:
            hidden, stride = self.local(hidden, stride).flatten(0, 1), 1
        pooled = [POOLS[kind](hidden, architecture.pooled_frames) for kind in architecture.pooling]
        rows = torch.cat(pooled, dim=2)[:, ::stride].flatten(0, 1)  # PReLU wants rows
        for module in self.dense:
            if isinstance(module, nn.Linear):
                rows = dropped(rows, architecture.layer_dropout, self.training)
            rows = module(rows)
        return rows.unflatten(0, (batch, -1))

    def classify(self, embedding: Tensor) -> Tensor:
        return self.output(embedding * self.dropout(torch.ones_like(embedding[:, :1])))

    def forward(self, mel: Tensor) -> Tensor:
        """Mel power [batch, frames, mels] to logits [batch, strides, labels]."""
        hidden = self.hidden(self.normalise(mel))
        return self.classify(self.embed(after_zeros(hidden, self.architecture.extra_frames)))

    def segment_logits(self, inputs: Tensor, stride: int = 1) -> Tensor:
        """Normalised clips to [clips, segments, labels]. Segments share their layers' outputs."""
        clips = len(inputs)
        if self.architecture.frame_slopes:  # each segment then goes through as a clip of its own
            inputs = inputs.unfold(1, self.architecture.segment_frames, stride).mT.flatten(0, 1)
        logits = self.classify(self.embed(self.hidden(inputs, with_past=None), stride))
        return logits.view(clips, -1, logits.shape[2])

    def probabilities(self, logits: Tensor) -> Tensor:
        sigmoid = self.architecture.output == "sigmoid"
        return logits.sigmoid() if sigmoid else functional.softmax(logits, 2)

    def scores(self, mel: Tensor) -> Tensor:
        return self.probabilities(self(mel))
