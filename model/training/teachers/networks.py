"""The teachers' networks. Each hears the mel frames of one scene, and sums it up as features."""

import numpy as np
import torch
from huggingface_hub import hf_hub_download
from safetensors.torch import load_file
from torch import Tensor, nn
from torch.nn import functional

from ...audio.frontend import FrontEnd, band_edges_hz

RESNET = "timm/resnet18.a1_in1k"
RESNET_FEATURES = 1024
WHISPER_DECADES = 8  # its input reaches this far below the loudest bin
WHISPER_LOUDEST = 1.3  # the log power of that bin in a recording at a usual level


class _ResidualBlock(nn.Module):
    """Its parts have the names that the published weights use."""

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        widens = inputs != outputs
        self.conv1 = nn.Conv2d(inputs, outputs, 3, 2 if widens else 1, padding=1, bias=False)
        self.conv2 = nn.Conv2d(outputs, outputs, 3, padding=1, bias=False)
        self.bn1, self.bn2 = nn.BatchNorm2d(outputs), nn.BatchNorm2d(outputs)
        self.downsample = nn.Sequential()
        if widens:
            shortcut = nn.Conv2d(inputs, outputs, 1, 2, bias=False)
            self.downsample.extend([shortcut, nn.BatchNorm2d(outputs)])

    def forward(self, image: Tensor) -> Tensor:
        inner = self.bn1(self.conv1(image)).relu_()
        return (self.bn2(self.conv2(inner)) + self.downsample(image)).relu_()


class ResNet(nn.Module):
    """ResNet-18 (He and others, 2016) as it learned from ImageNet, looking at normalised frames."""

    def __init__(self, inputs_per_band: int) -> None:
        super().__init__()
        self.conv1 = nn.Conv2d(inputs_per_band, 64, 7, 2, padding=3, bias=False)
        self.bn1 = nn.BatchNorm2d(64)
        for stage, (inputs, outputs) in enumerate([(64, 64), (64, 128), (128, 256), (256, 512)], 1):
            blocks = _ResidualBlock(inputs, outputs), _ResidualBlock(outputs, outputs)
            self.add_module(f"layer{stage}", nn.Sequential(*blocks))
        weights = load_file(hf_hub_download(RESNET, "model.safetensors"))
        grey = weights["conv1.weight"].sum(1, keepdim=True) / inputs_per_band
        weights["conv1.weight"] = grey.expand(-1, inputs_per_band, -1, -1)
        self.load_state_dict({name: weights[name] for name in self.state_dict()})
        # The first layer finds edges in any image, and would be the slowest to train.
        self.conv1.requires_grad_(False)
        self.bn1.requires_grad_(False)
        self.to(memory_format=torch.channels_last)  # type: ignore[call-overload]

    def forward(self, inputs: Tensor) -> Tensor:
        """[scenes, frames, bands * inputs] to [scenes, RESNET_FEATURES]."""
        image = inputs.unflatten(2, (-1, self.conv1.in_channels))
        image = image.repeat_interleave(2, dim=2).permute(0, 3, 1, 2)  # nearer a picture's size
        image = functional.max_pool2d(self.bn1(self.conv1(image)).relu_(), 3, 2, padding=1)
        for stage in list(self.children())[2:]:
            image = stage(image)
        by_time = image.float().mean(3)
        return torch.cat([by_time.mean(2), by_time.amax(2)], 1)


class Whisper(nn.Module):
    """The first layers of Whisper's encoder (Radford and others, 2022), which stay as they are.

    It is given our frames in place of its own, which come 2.5 times as often. So it hears a scene
    sped up, at the same pitch, which costs that much less and names sounds as well.
    """

    to_its_bands: Tensor
    band_widths: Tensor

    def __init__(self, name: str, layers: list[int], front_end: FrontEnd) -> None:
        from transformers import WhisperModel  # slow to import

        super().__init__()
        self.encoder, self.pooled_layers = WhisperModel.from_pretrained(name).encoder, layers
        self.encoder.layers = self.encoder.layers[: max(layers)]
        ours = band_edges_hz(front_end)
        its = band_edges_hz(FrontEnd(mels=self.encoder.conv1.in_channels, low_hz=0))
        shares = [np.interp(its[1:-1], ours[1:-1], band) for band in np.eye(front_end.mels)]
        self.register_buffer("to_its_bands", torch.tensor(np.stack(shares)).float())
        self.register_buffer("band_widths", torch.tensor(ours[2:] - ours[:-2]).float())
        self.eval().requires_grad_(False)

    def forward(self, mel: Tensor) -> Tensor:
        """Mel power [scenes, frames, mels] to the mean and the spread of each pooled layer."""
        encoder = self.encoder
        decades = (mel / self.band_widths).clamp(min=1e-30).log10()
        decades = (decades - decades.amax((1, 2), keepdim=True)).clamp(min=-WHISPER_DECADES)
        inputs = ((decades @ self.to_its_bands + WHISPER_LOUDEST) / 4 + 1).to(encoder.dtype)
        frames = functional.gelu(encoder.conv2(functional.gelu(encoder.conv1(inputs.mT))))
        frames = frames.mT.contiguous() + encoder.embed_positions.weight[: frames.shape[2]]
        pooled = []
        for number, layer in enumerate(encoder.layers, 1):
            frames = layer(frames, None)
            if number in self.pooled_layers:
                normal = functional.layer_norm(frames, frames.shape[2:]).float()
                mean = normal.mean(1)
                pooled += [mean, (normal - mean[:, None]).square().mean(1).sqrt()]
        return torch.cat(pooled, 1)
