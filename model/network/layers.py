"""The conditional layer of eq. 3, 4 and 6, and the local layer that Table 12 sets against it."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from .architecture import Layer
from .fourier import MIN_WINDOW_FRAMES, FourierSum
from .mask import band_mask, paper_mask
from .sliding import flattened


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
        long = spec.window_frames >= MIN_WINDOW_FRAMES and spec.stride == 1 and not spec.shared
        self.fourier = FourierSum(mask.numpy(), spec.window_frames) if long else None

    def forward(self, frames: Tensor, *, biased: bool = True) -> Tensor:
        spec, bias = self.spec, self.bias if biased else None
        if self.fourier:
            summed = self.fourier(frames, self.weight)
            return summed if bias is None else summed + bias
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

    def by_frame(self, weight: Tensor) -> Tensor:
        """A view of the weights, or of their gradient, with the window as the middle of 3 axes."""
        rest = weight.shape[3] if self.spec.shared else weight[0].numel()
        return weight.view(-1, self.spec.window_frames, rest)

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


class LocalLayer(nn.Module):
    """An unmasked layer with weights of its own for each of a segment's `places` windows."""

    def __init__(self, spec: Layer, features: int, places: int, transfer: nn.Module) -> None:
        super().__init__()
        self.spec, self.transfer = spec, transfer
        inputs = spec.window_frames * features
        self.weight = nn.Parameter(torch.randn(places, inputs, spec.nodes) / inputs**0.5)
        self.bias = nn.Parameter(torch.zeros(places, 1, spec.nodes))

    def by_frame(self, weight: Tensor) -> Tensor:
        return weight.view(len(weight), self.spec.window_frames, -1)

    def forward(self, frames: Tensor, stride: int) -> Tensor:
        """[batch, frames, features] to [batch, segments, places, nodes]."""
        windows = flattened(frames, self.spec.window_frames).unfold(1, len(self.weight), stride)
        summed = self.bias.baddbmm(windows.permute(3, 0, 1, 2).flatten(1, 2), self.weight)
        output = self.transfer(summed.flatten(0, 1))
        return output.view(len(self.weight), len(frames), -1, self.spec.nodes).permute(1, 2, 0, 3)
