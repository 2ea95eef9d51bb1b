"""A network's shape, as a preset gives it."""

import math
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from ..common.schema import Schema

BACKGROUND = "background"


class Layer(Schema):
    """One conditional layer (eq. 4 and 6).

    With the mask "bands", `nodes` is counted per band, and `bandwidth` and `overlap` in bands.
    """

    nodes: int = Field(ge=1, le=4096)
    order: int = Field(ge=0, le=100)
    stride: int = Field(1, ge=1)
    mask: Literal["paper", "bands", "none"] = "paper"
    bandwidth: int = Field(1, ge=1)
    overlap: int = 0
    shared: bool = False
    residual: bool = False
    # This many of each band's nodes are also pooled, beside the last layer's. They keep details of
    # timbre that later layers drop, and that tell apart the sounds which a user adds.
    pooled_nodes: int = Field(0, ge=0)
    local: bool = False  # Table 12's LCN: other weights for each pooled frame

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.overlap >= self.bandwidth:
            raise ValueError("overlap must be smaller than bandwidth")
        if self.stride > self.window_frames:
            raise ValueError("stride must not exceed 2 * order + 1")
        if self.mask == "bands" and self.bandwidth % 2 == 0:
            raise ValueError("the mask 'bands' needs an odd bandwidth")
        if self.shared and self.mask != "bands":
            raise ValueError("only the mask 'bands' can share weights")
        if self.pooled_nodes > (self.nodes if self.shared else 0):
            raise ValueError("pooled_nodes needs shared = true, and must not exceed nodes")
        if self.local and (self.mask != "none" or self.stride > 1 or self.residual):
            raise ValueError("a local layer needs the mask 'none', stride 1 and no residual link")
        return self

    @property
    def window_frames(self) -> int:
        """d in eq. 1."""
        return 2 * self.order + 1

    @property
    def past_frames(self) -> int:
        """How many frames a layer must remember from one stride to the next."""
        return self.window_frames - self.stride


class Architecture(Schema):
    """The whole network: its inputs, conditional layers, pooling and output."""

    normalisation: Literal["running", "clip"] = "running"
    deltas: bool = True  # a second input a band, for how its level changes
    lagged_deltas: bool = False  # with "clip": a frame's delta ends at it, as in the authors' code
    z_score: bool = False
    peak_frames: int = Field(60, ge=1, le=1000)
    mean_frames: int = Field(20, ge=1, le=1000)
    layers: list[Layer] = Field(min_length=1)
    batch_norm: bool = True
    activation: Literal["relu", "prelu"] = "relu"
    # The authors' PReLU, with a slope for each frame of a segment. Segments then share no work.
    frame_slopes: bool = False
    extra_frames: int = Field(ge=0, le=1000)
    pooling: list[Literal["mean", "max", "flatten"]] = Field(["mean", "max"], min_length=1)
    dense: list[Annotated[int, Field(ge=1, le=4096)]] = []
    input_dropout: float = Field(0.0, ge=0, lt=1)
    layer_dropout: float = Field(0.0, ge=0, lt=1)  # before each later layer but the output
    dropout: float = Field(0.0, ge=0, lt=1)  # before the output
    output: Literal["sigmoid", "softmax"] = "sigmoid"

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        banded = [layer.mask == "bands" for layer in self.layers]
        if banded != sorted(banded, reverse=True):
            raise ValueError("layers with the mask 'bands' must come before the others")
        for place, layer in enumerate(self.layers):
            if layer.pooled_nodes and any(later.stride > 1 for later in self.layers[place + 1 :]):
                raise ValueError("every layer after one with pooled_nodes must have stride 1")
        if self.local and (len(self.layers) > 1 or self.batch_norm):
            raise ValueError("a local layer must be the only layer, with batch_norm = false")
        if (self.lagged_deltas or self.frame_slopes) and self.normalisation != "clip":
            raise ValueError("lagged_deltas and frame_slopes need the normalisation 'clip'")
        if self.frame_slopes and (self.activation != "prelu" or self.local):
            raise ValueError("frame_slopes needs the activation 'prelu', and no local layer")
        return self

    @property
    def local(self) -> bool:
        return any(layer.local for layer in self.layers)

    @property
    def inputs_per_band(self) -> int:
        return 2 if self.deltas else 1

    @property
    def stride_frames(self) -> int:
        """Frames from one decision to the next."""
        return math.prod(layer.stride for layer in self.layers)

    @property
    def pooled_frames(self) -> int:
        """k + 1: the authors' code keeps one frame more than eq. 2 says."""
        return self.extra_frames + 1

    @property
    def segment_frames(self) -> int:
        """q in eq. 2: the normalised frames behind one decision."""
        return self.frames_into(0)

    def frames_into(self, place: int) -> int:
        """How many frames of a segment reach the layer at `place`, or the pooling after them."""
        frames = self.pooled_frames
        for layer in reversed(self.layers[place:]):
            frames = frames * layer.stride + layer.past_frames
        return frames

    @property
    def context_frames(self) -> int:
        """The frames before a segment that its normalisation looks at."""
        return max(self.peak_frames, self.mean_frames) - 1
