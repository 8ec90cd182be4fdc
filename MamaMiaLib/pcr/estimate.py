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
    #: The probability above which the model predicts pCR.
    threshold: float | None = None
    #: Whether receptor status entered the probability.
    with_receptors: bool = False
    #: Whether the model's images added nothing to receptor status.
    receptors_suffice: bool = False


@dataclass(frozen=True)
class Estimate:
    """What the images and the receptors say. Images lead if calibrated and of some use."""

    images: ImageEstimate | None
    receptors: ReceptorRate | None
    #: Why either part is absent.
    missing: tuple[str, ...]

    @property
    def basis(self) -> Basis:
        """What the probability rests on or, where there is none, the score."""
        images = self.images
        if self.receptors and (
            not images or images.probability is None or images.receptors_suffice
        ):
            return "receptors"
        if images:
            return "images+receptors" if images.with_receptors else "images"
        return "none"

    @property
    def prediction(self) -> bool | None:
        """The image model's decision: at its threshold or, where it has none, at a score of 0.5."""
        if not (images := self.images):
            return None
        if images.probability is None or images.threshold is None:
            return images.score > 0.5
        return images.probability > images.threshold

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
        if self.basis == "images+receptors":
            return f"pCR probability {self.probability:.0%}, from the images and receptor status"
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
            if images.threshold is not None:
                side = "above" if images.probability > images.threshold else "not above"
                result += f", {side} its threshold of {images.threshold:.0%}"
        basis = "Images and receptors" if images.with_receptors else "Images"
        validation = images.validation or "It has no validation figures"
        verdict = " It added nothing to receptor status." if images.receptors_suffice else ""
        return f"{basis}: the model '{images.model}' gives {result}. {validation}.{verdict}"

    @staticmethod
    def _of_receptors(rate: ReceptorRate) -> str:
        low, high = rate.interval
        return (
            f"Receptors (images not used): {rate.rate:.0%} of {rate.patients} {rate.subtype} "
            f"patients in MAMA-MIA had pCR (95% interval {low:.0%}–{high:.0%}). Across its "
            f"collections: {', '.join(map(str, rate.collections))}. {rate.validation}."
        )
