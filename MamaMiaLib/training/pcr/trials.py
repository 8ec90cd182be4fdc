"""How one classifier is trained: FME's five configurations, and the space that they searched."""

from dataclasses import asdict, dataclass, fields
from pathlib import Path
from typing import Annotated

from pydantic import Field

from MamaMiaLib.errors import MamaMiaError
from MamaMiaLib.files import digest, read_json
from MamaMiaLib.models.card import VideoNetwork
from MamaMiaLib.models.model import parse

Edge = Annotated[int, Field(ge=4, le=256)]
Batch = Annotated[int, Field(ge=2)]
Rate = Annotated[float, Field(gt=0, lt=1)]
Share = Annotated[float, Field(ge=0, lt=1)]


@dataclass(frozen=True)
class Trial:
    """One configuration, under the names of FME's config.json."""

    model_key: str
    target_size: tuple[Edge, Edge, Edge]
    batch_size: Batch = 24
    learning_rate: Rate = 1e-4
    final_learning_rate: Share = 1e-6
    #: AdamW's first beta.
    momentum: Share = 0.9
    weight_decay: Share = 0.01
    label_smoothing: Share = 0.01

    @property
    def name(self) -> str:
        """The same for the same configuration, so that a repeated search finds its results."""
        return f"trial_{digest(asdict(self))[:8]}"

    @property
    def network(self) -> VideoNetwork:
        """What inference needs to know."""
        return VideoNetwork(self.model_key, self.target_size)


#: The five best of FME's published search, by ranking score.
FME_TRIALS = (
    Trial("mc3_18", (42, 101, 101), 23, 7.1e-5, 5.07e-7, 0.899, 0.0461, 0.0178),
    Trial("r3d_18", (33, 82, 82), 27, 1.73e-4, 7.26e-8, 0.935, 3e-6, 0.0106),
    Trial("r2plus1d_18", (22, 100, 100), 27, 4.4e-5, 2.43e-5, 0.815, 0.0094, 0.0013),
    Trial("mc3_18", (35, 83, 83), 26, 5.1e-5, 2.44e-8, 0.929, 8e-6, 0.0020),
    Trial("r2plus1d_18", (29, 88, 88), 29, 1.28e-4, 6.96e-7, 0.843, 3e-6, 0.0002),
)


@dataclass(frozen=True)
class Space:
    """The ranges of a search, both ends included. The defaults are the paper's."""

    model_key: tuple[str, ...] = ("r3d_18", "mc3_18", "r2plus1d_18", "swin3d_t")
    slices: tuple[Edge, Edge] = (16, 50)
    in_plane: tuple[Edge, Edge] = (50, 150)
    batch_size: tuple[Batch, Batch] = (16, 32)
    momentum: tuple[Share, Share] = (0.8, 0.98)
    #: These four are drawn on a logarithmic scale.
    learning_rate: tuple[Rate, Rate] = (1e-6, 1e-3)
    final_learning_rate: tuple[Rate, Rate] = (1e-8, 1e-4)
    weight_decay: tuple[Rate, Rate] = (1e-6, 0.1)
    label_smoothing: tuple[Rate, Rate] = (1e-4, 0.1)


FME_SPACE = Space()


def read_trial(path: Path) -> Trial:
    """The configuration in a JSON file."""
    return parse(Trial, _known_keys(path, Trial), path)


def read_space(path: Path) -> Space:
    """The paper's space, with the ranges that a JSON file changes."""
    return parse(Space, _known_keys(path, Space), path)


def _known_keys(path: Path, shape: type) -> dict:
    content, known = read_json(path), [field.name for field in fields(shape)]
    if unknown := sorted(set(content) - set(known)):
        raise MamaMiaError(f"{path} has '{unknown[0]}', which is none of: {', '.join(known)}.")
    return content
