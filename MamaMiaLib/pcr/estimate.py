"""The pCR estimate, and the words that keep each number with its basis."""

from dataclasses import dataclass
from typing import Literal

from MamaMiaLib.pcr.receptors import ReceptorRate
from MamaMiaLib.validation import Validation

Basis = Literal["images", "receptors", "images+receptors", "none"]

SCOPE = "A pCR estimate applies to biopsy-proven invasive cancer before neoadjuvant therapy."


@dataclass(frozen=True)
class ImageEstimate:
    """An ensemble's score. It has a probability only if the ensemble is calibrated."""

    model: str
    checksum: str
    score: float
    probability: float | None
    validation: Validation | None


@dataclass(frozen=True)
class Estimate:
    """What the images and the receptors say. A calibrated image model leads; else receptors do."""

    images: ImageEstimate | None
    receptors: ReceptorRate | None
    #: Why either part is absent.
    missing: tuple[str, ...]

    @property
    def basis(self) -> Basis:
        """What the probability rests on or, where there is none, the score."""
        if self.images and (self.images.probability is not None or not self.receptors):
            return "images"
        return "receptors" if self.receptors else "none"

    @property
    def probability(self) -> float | None:
        """The probability of pCR, if anything calibrated gives one."""
        if self.basis == "receptors" and self.receptors:
            return self.receptors.rate
        return self.images.probability if self.images else None

    @property
    def headline(self) -> str:
        """The estimate in a few words."""
        if self.basis == "receptors":
            return f"pCR probability {self.probability:.0%}, from receptor status alone"
        if self.probability is not None:
            return f"pCR probability {self.probability:.0%}, from the images"
        if self.images:
            return f"pCR score {self.images.score:.2f}, from the images: not a probability"
        return "No pCR estimate"

    @property
    def explanation(self) -> list[str]:
        """A paragraph for each part, with its validation figures."""
        paragraphs = [self._of_images(self.images)] if self.images else []
        if self.receptors:
            position = 0 if self.basis == "receptors" else len(paragraphs)
            paragraphs.insert(position, self._of_receptors(self.receptors))
        return [*paragraphs, *self.missing]

    @staticmethod
    def _of_images(images: ImageEstimate) -> str:
        if images.probability is None:
            result = (
                f"a score of {images.score:.2f}. It is not calibrated, so this is no probability"
            )
        else:
            result = f"a calibrated probability of {images.probability:.0%}"
        validation = images.validation or "It has no validation figures"
        return f"Images: the model '{images.model}' gives {result}. {validation}."

    @staticmethod
    def _of_receptors(rate: ReceptorRate) -> str:
        low, high = rate.interval
        return (
            f"Receptors (images not used): {rate.rate:.0%} of {rate.patients} {rate.subtype} "
            f"patients in MAMA-MIA had pCR (95% interval {low:.0%}–{high:.0%}). Across its "
            f"collections: {', '.join(map(str, rate.collections))}. {rate.validation}."
        )
