"""The conditional layer of eq. 3, 4 and 6."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from .architecture import Layer
from .mask import band_mask, paper_mask


class ConditionalLayer(nn.Module):
    """[batch, frames, features] in; out, the sum of eq. 4 for each whole window of frames.

    Features lie band by band, each band holding `channels` of them.
    """

    mask: Tensor

    def __init__(self, spec: Layer, bands: int, channels: int) -> None:
        super().__init__()
        self.spec, self.bands, self.channels = spec, bands, channels
        self.features = bands * channels
        shape = {"bandwidth": spec.bandwidth, "overlap": spec.overlap}
        if spec.mask == "bands":
            mask = torch.tensor(band_mask(bands, channels, spec.nodes, **shape))
        elif spec.mask == "paper":
            mask = torch.tensor(paper_mask(self.features, spec.nodes, **shape))
        else:
            mask = torch.ones(self.features, spec.nodes, dtype=torch.bool)
        self.register_buffer("mask", mask.contiguous(), persistent=False)
        self.out_bands = mask.shape[1] // spec.nodes
        size = (
            (spec.nodes, channels, spec.window_frames, spec.bandwidth)
            if spec.shared
            else (spec.window_frames, *mask.shape)
        )
        inputs_per_node = spec.window_frames * max(1, int(mask.sum(0).max()))
        self.weight = nn.Parameter(torch.randn(size) / inputs_per_node**0.5)
        self.bias = nn.Parameter(torch.zeros(spec.nodes if spec.shared else mask.shape[1]))

    def forward(self, frames: Tensor, *, biased: bool = True) -> Tensor:
        spec, bias = self.spec, self.bias if biased else None
        if not spec.shared:
            count = frames.shape[1] - spec.window_frames + 1
            taps = [frames[:, u : u + count : spec.stride] for u in range(spec.window_frames)]
            return functional.linear(
                torch.cat(taps, 2), self.masked_weights().flatten(0, 1).T, bias
            )
        image = frames.unflatten(2, (self.bands, self.channels)).permute(0, 3, 1, 2)
        stride = (spec.stride, spec.bandwidth - spec.overlap)
        output = functional.conv2d(image, self.weight, bias, stride, (0, spec.bandwidth // 2))
        return output.permute(0, 2, 3, 1).flatten(2)

    def masked_weights(self) -> Tensor:
        """Z of eq. 6, as [2n + 1, features, nodes], with shared weights written out per band."""
        spec = self.spec
        if not spec.shared:
            return self.weight * self.mask
        half = spec.bandwidth // 2
        full = self.weight.new_zeros(
            spec.window_frames, self.bands + 2 * half, self.channels, self.out_bands, spec.nodes
        )
        for band in range(self.out_bands):
            first = band * (spec.bandwidth - spec.overlap)
            full[:, first : first + spec.bandwidth, :, band] = self.weight.permute(2, 3, 1, 0)
        return full[:, half : half + self.bands].reshape(spec.window_frames, *self.mask.shape)
