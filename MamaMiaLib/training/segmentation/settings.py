"""What a segmentation training is asked for, and where in its folder things are."""

from dataclasses import dataclass
from pathlib import Path

from MamaMiaLib.cohort.layouts import NNUNET_DATASET
from MamaMiaLib.tasks import TaskName

CONFIGURATION, DATASET, PLANS_NAME = "3d_fullres", Path(NNUNET_DATASET).name, "MamaMiaPlans"
#: nnU-Net's name for the one fold that is trained on every case.
ALL = "all"


@dataclass(frozen=True)
class SegmentationSettings:
    """The defaults are the papers'."""

    cohort: Path
    name: str
    folder: Path
    task: TaskName = "breast"
    #: By default, the task's.
    network: str | None = None
    #: A model to start from, which then sets the network, its input and its spacing.
    start_from: str | None = None
    #: 1 trains a single network on every case.
    folds: int = 5
    epochs: int = 1000
    steps: int = 250
    #: The memory that the planner fills with the patch, in GB. By default, the planner's own.
    gpu_memory: float | None = None
    #: By default, what the planner finds room for.
    batch_size: int | None = None
    #: By default, the network's published one.
    learning_rate: float | None = None
    #: The features of the first stage; 32 is the published size of every network.
    width: int = 32
    #: What removes the skull from images that have one.
    strip_model: str | None = None
    device: str = "auto"
    skip_unusable: bool = False

    @property
    def fold_names(self) -> list[str]:
        """As nnU-Net names them."""
        return [ALL] if self.folds == 1 else [str(fold) for fold in range(self.folds)]


@dataclass(frozen=True)
class Places:
    """nnU-Net's three folders, within a training's."""

    root: Path

    @property
    def environment(self) -> dict[str, str]:
        """The variables by which nnU-Net finds them."""
        names = ("nnUNet_raw", "nnUNet_preprocessed", "nnUNet_results")
        return {name: str(self.root / name) for name in names}

    @property
    def raw(self) -> Path:
        """The data set."""
        return self.root / NNUNET_DATASET

    @property
    def preprocessed(self) -> Path:
        """Plans, splits, and the cases at the network's spacing."""
        return self.root / "nnUNet_preprocessed" / DATASET

    @property
    def plans(self) -> Path:
        """The file of plans."""
        return self.preprocessed / f"{PLANS_NAME}.json"

    @property
    def results(self) -> Path:
        """An ordinary nnU-Net results folder."""
        name = f"nnUNetTrainer__{PLANS_NAME}__{CONFIGURATION}"
        return self.root / "nnUNet_results" / DATASET / name

    def checkpoint(self, fold: str, kind: str = "final") -> Path:
        """A fold's weights."""
        return self.results / f"fold_{fold}" / f"checkpoint_{kind}.pth"
