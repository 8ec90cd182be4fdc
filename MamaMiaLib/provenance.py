"""How a mask came to be."""

from dataclasses import dataclass, fields
from typing import Any, Literal

from MamaMiaLib.files import with_tuples

#: preview: one look at each tile. standard: until the mask has settled. reference: every pass.
Quality = Literal["preview", "standard", "reference"]
#: The file, beside a written mask, that holds its provenance.
RESULT_FILE = "result.json"


@dataclass(frozen=True)
class Provenance:
    """Plain values only, so that it can be stored with a mask and read back."""

    method: Literal["model", "threshold", "given"]
    model: str | None = None
    model_checksum: str | None = None
    model_licence: str | None = None
    model_validation: str | None = None
    quality: Quality | None = None
    passes: int = 0
    passes_total: int = 0
    device: str | None = None
    confined_to: str | None = None
    #: How the skull was removed, for a task that needs that.
    stripping: str | None = None
    #: The Dice score that one member is expected to reach against the ensemble, before any edit.
    agreement: float | None = None
    most_doubtful_point: tuple[float, ...] | None = None
    #: Whether a person changed the mask after it was made.
    edited: bool = False
    #: For a given mask that began as an earlier result: the method which made that.
    derived_from: str | None = None
    notes: tuple[str, ...] = ()

    @classmethod
    def of(cls, stored: dict[str, Any]) -> "Provenance":
        """From plain data, which may hold more."""
        known = {field.name: stored[field.name] for field in fields(cls) if field.name in stored}
        return cls(**with_tuples(known))

    @property
    def by_person(self) -> bool:
        """Whether the mask holds a person's work, which no run may overwrite."""
        return self.edited or self.method == "given"

    @property
    def algorithm_type(self) -> str:
        """DICOM's word for how much of the mask is a person's work."""
        if (method := self.derived_from or self.method) == "given":
            return "MANUAL"
        return "AUTOMATIC" if method == "model" and not self.edited else "SEMIAUTOMATIC"

    def __str__(self) -> str:
        if self.method == "given":
            return "Drawn or supplied by the user"
        how = (
            f"Model '{self.model}', {self.quality} quality, "
            f"{self.passes} of {self.passes_total} passes on {self.device}"
            if self.method == "model"
            else "Outlined by its enhancement, with no model"
        )
        where = f", within {self.confined_to}" if self.confined_to else ""
        return how + where + ("; then edited by hand" if self.edited else "")
