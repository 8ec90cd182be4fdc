"""Instance normalisation that keeps its input channels-last. torch's own copies it, twice."""

import torch
from torch import nn
from torch.nn import functional

#: On a CPU a feature map is worked through in parts of this many values, which stay in the cache.
_PART_VALUES = 2**18


class InstanceNorm(nn.Module):
    """Stands in for a norm and the activation after it. It takes one image, and overwrites it."""

    def __init__(self, norm: nn.InstanceNorm3d, activation: nn.Module) -> None:
        super().__init__()
        self.norm, self.activation = norm, activation

    def forward(self, image: torch.Tensor) -> torch.Tensor:
        """The normalised and activated image."""
        norm, image = self.norm, image.contiguous(memory_format=torch.channels_last_3d)
        if image.is_cuda:  # For one image, the statistics of the batch are those of the instance.
            return self.activation(
                functional.batch_norm(image, None, None, norm.weight, norm.bias, True, eps=norm.eps)
            )
        # Rows are summed before columns: one running sum over a whole patch would lose digits.
        voxels = image.movedim(1, -1)
        columns, channels = voxels.shape[3:]
        parts = voxels.view(-1, columns * channels).split(_PART_VALUES // (columns * channels) + 1)
        sums = torch.zeros(2, columns * channels, dtype=torch.float64)
        squares = torch.empty_like(parts[0])
        for part in parts:
            sums[0] += part.sum(0)
            sums[1] += torch.square(part, out=squares[: len(part)]).sum(0)
        mean, square = sums.view(2, columns, channels).sum(1) / (voxels.numel() // channels)
        scale = norm.weight * ((square - mean**2).clamp(min=0) + norm.eps).rsqrt()
        scale, shift = (term.float().repeat(columns) for term in (scale, norm.bias - mean * scale))
        for part in parts:
            part.copy_(self.activation(torch.addcmul(shift, part, scale, out=part)))
        return image
