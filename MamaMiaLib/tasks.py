"""What MamaMia can be asked to find. The rest of the code reads these descriptions."""

from dataclasses import dataclass
from typing import Literal

TaskName = Literal["breast", "brain-mets"]
Input = Literal["subtraction", "first-post", "phases", "image"]
#: A SNOMED CT code and its meaning.
Concept = tuple[str, str]


@dataclass(frozen=True)
class Task:
    """One kind of exam, and of lesion in it."""

    name: TaskName
    title: str
    #: Whether an exam has phases, and with them a subtraction, motion, kinetics and a pCR estimate.
    dynamic: bool
    #: Whether one lesion is the primary tumour and the rest are other findings, or all are equal.
    has_primary: bool
    #: Whether its models see the brain alone.
    stripped: bool
    #: What the image in which lesions are bright is called.
    image: str
    #: What its models can take. New ones are trained on the first, with this network.
    inputs: tuple[Input, ...]
    network: str
    #: The labels that a reference mask may have, and those among them that are tumour.
    known_labels: tuple[int, ...]
    tumour_labels: tuple[int, ...]
    #: The demo's segmentation and pCR model, and how to get a model for patients.
    demo_models: tuple[str, str | None]
    model_hint: str
    organ: Concept
    #: Whether the organ has a left and a right one.
    paired: bool
    tumour: Concept
    procedure: Concept


BREAST = Task(
    name="breast",
    title="Breast DCE-MRI",
    dynamic=True,
    has_primary=True,
    stripped=False,
    image="subtraction",
    inputs=("subtraction", "first-post", "phases"),
    network="resenc",
    known_labels=(1, 2),
    tumour_labels=(1, 2),
    demo_models=("demo", "demo-pcr"),
    model_hint="'mamamia models get mama-mia-baseline', or 'mamamia models add'",
    organ=("76752008", "Breast"),
    paired=True,
    tumour=("86049000", "Neoplasm, Primary"),
    procedure=("241615005", "MRI of breast"),
)
BRAIN_METS = Task(
    name="brain-mets",
    title="Brain metastases",
    dynamic=False,
    has_primary=False,
    stripped=True,
    image="contrast T1",
    inputs=("image",),
    network="nnunet",
    known_labels=(1, 2, 3, 4),  # BraTS-METS: necrosis, oedema, enhancing tumour, resection cavity.
    tumour_labels=(1, 3),
    demo_models=("demo-brain", None),
    model_hint="'mamamia train segmentation --task brain-mets', or 'mamamia models add'",
    organ=("12738006", "Brain"),
    paired=False,
    tumour=("14799000", "Neoplasm, Secondary"),
    procedure=("816077007", "MRI of brain"),
)
TASKS: dict[str, Task] = {task.name: task for task in (BREAST, BRAIN_METS)}
