"""Convolutional video networks in bfloat16, on CPUs that multiply it twice as fast."""

import torch
from torch import nn
from torchvision.models.video.resnet import VideoResNet


class InBfloat(nn.Module):
    """Stands in for a network that it `suits`. Its pooling and last layer keep full precision."""

    def __init__(self, network: VideoResNet) -> None:
        super().__init__()
        layers = (network.stem, network.layer1, network.layer2, network.layer3, network.layer4)
        self.body = nn.Sequential(*layers).bfloat16().to(memory_format=torch.channels_last_3d)
        self.head = network.fc

    @staticmethod
    def suits(network: nn.Module, device: torch.device) -> bool:
        """Without the instructions for it, bfloat16 is many times slower."""
        native = device.type == "cpu" and torch.cpu._is_avx512_bf16_supported()
        return native and isinstance(network, VideoResNet)

    def forward(self, clips: torch.Tensor) -> torch.Tensor:
        """The logits."""
        maps = self.body(clips.to(torch.bfloat16, memory_format=torch.channels_last_3d))
        return self.head(maps.float().mean((2, 3, 4)))
