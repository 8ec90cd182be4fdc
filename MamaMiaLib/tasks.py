"""What MamaMia can be asked to find. The rest of the code reads these descriptions."""

from dataclasses import dataclass
from typing import Literal

TaskName = Literal["breast"]
Input = Literal["subtraction", "first-post", "phases"]


@dataclass(frozen=True)
class Task:
    """One kind of exam, and of lesion in it."""

    name: TaskName
    #: What a new segmentation model is trained on, and with which network.
    input: Input
    network: str
    #: The labels that a reference mask may have, and those among them that are tumour.
    known_labels: tuple[int, ...]
    tumour_labels: tuple[int, ...]


BREAST = Task(
    name="breast", input="subtraction", network="resenc", known_labels=(1, 2), tumour_labels=(1, 2)
)
TASKS: dict[str, Task] = {task.name: task for task in (BREAST,)}
