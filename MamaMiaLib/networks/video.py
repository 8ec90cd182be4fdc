"""torchvision's video networks, with two outputs: no pCR, and pCR."""

from collections.abc import Callable
from functools import partial

from torch import nn
from torchvision.models import video

from MamaMiaLib.errors import MamaMiaError

ARCHITECTURES: dict[str, Callable[..., nn.Module]] = {
    "r3d_18": video.r3d_18,
    "mc3_18": video.mc3_18,
    "r2plus1d_18": video.r2plus1d_18,
    "swin3d_t": video.swin3d_t,
    # The demo's: swin3d_t's class, narrow and shallow enough to ship.
    "swin3d_demo": partial(
        video.SwinTransformer3d,
        patch_size=[2, 4, 4],
        embed_dim=24,
        depths=[2, 1],
        num_heads=[2, 4],
        window_size=[2, 4, 4],
        stochastic_depth_prob=0.0,
    ),
}


def build_video_network(architecture: str) -> nn.Module:
    """The named network, with fresh weights."""
    if architecture not in ARCHITECTURES:
        raise MamaMiaError(
            f"The classifier asks for '{architecture}'. MamaMia builds: {', '.join(ARCHITECTURES)}."
        )
    return ARCHITECTURES[architecture](num_classes=2)
