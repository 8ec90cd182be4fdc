"""Everything that the user can do, and the figures that follow from it."""

from collections.abc import Hashable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from MamaMiaLib.analysis.options import NO_MODEL, Options
from MamaMiaLib.errors import MamaMiaError
from MamaMiaLib.worker.client import HeldExam, Worker
from MamaMiaSlicer.scene.case import Case
from MamaMiaSlicer.scene.choices import Choices
from MamaMiaSlicer.scene.hints import hint_of, hint_signature
from MamaMiaSlicer.scene.mask import Mask
from MamaMiaSlicer.scene.opening import create_case
from MamaMiaSlicer.session import exporting
from MamaMiaSlicer.session.activity import Activity
from MamaMiaSlicer.session.drawing import Drawing
from MamaMiaSlicer.session.follower import Follower
from MamaMiaSlicer.session.reviewing import Reviewing
from MamaMiaSlicer.session.run import Run

Result = dict[str, Any]

_CHOICE_OF = {"segmentation": "Model", "pcr": "PcrModel"}
#: Edits closer together than this are measured as one.
_SETTLE_S = 0.25


class Session:
    """Two workers keep the application free.

    `helper` runs in Slicer's own Python, on this machine: it reads exams, outlines without a model
    and measures, with nothing to install. `engine`, if there is one, runs the models.
    """

    def __init__(self, scene: Any, helper: Worker, engine: Worker | None) -> None:
        self.scene, self.helper, self.engine = scene, helper, engine
        self.choices = Choices(scene)
        self.activity, self.classifying = Activity(), Activity()
        #: The segmentation run under way.
        self.run: Run | None = None
        #: Raised to have the model store listed again.
        self.store_version = 0
        self.store = Follower(self._store_inputs, lambda: self.with_engine("list_models"))
        #: Nothing waits for this, so it is not among the `followers`.
        self.warm = Follower(
            lambda: self.store.value and self.engine, lambda: self.with_engine("warm_up")
        )
        #: Asking for these also has the helper ready before the first exam.
        self.formats = Follower(lambda: self.case is not None, lambda: self.helper.call("formats"))
        self.checked = Follower(
            lambda: self.case and self.case.signature, lambda: self.with_helper("check", self.case)
        )
        self.forecast = Follower(self._forecast_inputs, self._forecast, _SETTLE_S)
        self.measured = Follower(self._mask_inputs, self._measure, _SETTLE_S)
        self.classified = Follower(self._pcr_inputs, self._classify)
        #: The place, in the measured lesions, of the one that the views show.
        self.selected = 0
        self._drawing = Drawing()
        #: The worklist that is open.
        self.reviewing: Reviewing | None = None

    @property
    def case(self) -> Case | None:
        """The current exam."""
        return self.choices.case

    @property
    def mask(self) -> Mask | None:
        """The current exam's current mask."""
        return Mask.current(case) if (case := self.case) else None

    @property
    def followers(self) -> tuple[Follower[Any], ...]:
        """Every figure that follows the scene."""
        return (
            self.store,
            self.formats,
            self.checked,
            self.forecast,
            self.measured,
            self.classified,
        )

    @property
    def busy(self) -> bool:
        """Whether any figure is being worked out."""
        return any(follower.pending for follower in self.followers)

    def update(self, *, start: bool = True) -> None:
        """Drop outdated figures and, if `start`, begin on new ones, which needs a running loop."""
        if self.reviewing:
            self.reviewing.autosave()
        for follower in (self.store, self.warm, self.formats, self.checked, self.measured):
            follower.update(start=start)
        for follower in (self.classified, self.forecast):
            follower.update(start=start and self.run is None)
        if self.measured.value and self.selected >= len(self.measured.value["lesions"]):
            self.selected = 0
        self._drawing.show(self.mask, self.measured.value, self.selected)

    def models(self, kind: str) -> list[str]:
        """The models that suit the exam, those made for phantoms first; and last, no model."""
        phantom = bool((case := self.case) and case.get("Phantom"))
        task = (case.task if case else self.choices.task).name
        listed = [m for m in (self.store.value or {}).get("models", []) if m["task"] == task]
        suited = (m for m in listed if m["kind"] == kind and (phantom or not m["phantoms_only"]))
        return [
            *(m["name"] for m in sorted(suited, key=lambda m: not m["phantoms_only"])),
            NO_MODEL,
        ]

    def model(self, kind: str) -> str:
        """The user's choice if it suits the exam, else the first model that does."""
        names = self.models(kind)
        chosen = self.choices.get(_CHOICE_OF[kind])
        return chosen if chosen in names else names[0]

    def choose_model(self, kind: str, name: str) -> None:
        """Remember the user's choice."""
        self.choices.set(_CHOICE_OF[kind], name)

    def options(self) -> Options:
        """The panel's choices for the current exam."""
        case = self.require_case()
        return Options(
            model=self.model("segmentation"),
            pcr_model=self.model("pcr"),
            quality=self.choices.get("Quality", "standard"),
            device=self.choices.get("Device", "auto"),
            hr=case.get("HR"),
            her2=case.get("HER2"),
            **hint_of(case),
        )

    async def list_models(self) -> None:
        """Wait for the engine's models. If it fails there are none, and all else still works."""
        with suppress(MamaMiaError):
            await self.store.settled()

    async def with_engine(self, job: str, case: Case | None = None, **arguments: Any) -> Any:
        """Run a job on the worker that has the models."""
        if self.engine is None:
            raise MamaMiaError("Models need the worker's environment. Set it up in the settings.")
        return await self.engine.call(job, _held(case, local=False), **arguments)

    async def with_helper(self, job: str, case: Case | None = None, **arguments: Any) -> Any:
        """Run a job on the worker in Slicer's own Python."""
        return await self.helper.call(job, _held(case, local=True), **arguments)

    async def open(self, job: str, beside: Any = None, **arguments: Any) -> Case:
        """Have the helper read an exam, and make it the current one. The previous one stays."""
        found = await self.with_helper(
            job, observer=self.activity, interruptible=True, opens=True, **arguments
        )
        case = create_case(self.scene, beside=beside, **found)
        self.helper.name_opened(case.signature)
        self.choices.case = case
        Mask.create(case)
        return case

    async def register(self) -> Case:
        """Open a copy of the current exam with its motion corrected."""
        earlier = self.require_case()
        case = await self.open("register", earlier.subtraction, case=earlier)
        for receptor in ("HR", "HER2"):
            case.set(receptor, earlier.get(receptor))
        return case

    async def segment(self, **overrides: Any) -> None:
        """Segment the current exam, showing the mask as it sharpens."""
        case = self.require_case()
        self.run = run = Run(case, self.choices)
        self.activity.on_draft = run.show
        try:
            if overrides.get("model", self.choices.get("Model")) != NO_MODEL:
                await self.list_models()
            options = replace(self.options(), **overrides)
            call = self.with_helper if options.model == NO_MODEL else self.with_engine
            made = await call(
                "segment", case, observer=self.activity, interruptible=True, options=options
            )
            run.show(**made)
            self.selected = 0
        except BaseException:
            run.undo()
            raise
        finally:
            self.run = None

    async def export(self, folder: Path, *, dicom: bool = False) -> list[str]:
        """Write the mask as it is now, with its results, in every format that can be made."""
        return await exporting.export(self, folder, dicom=dicom)

    async def results(self) -> Result:
        """The content of result.json for the mask as it is now."""
        await self.list_models()
        measured = await self.measured.settled()
        result = await self.classified.settled() or measured
        if result is None:
            raise MamaMiaError("There is no mask yet. Segment the exam, or draw one.")
        return result

    def require_case(self) -> Case:
        """The current exam, or an error."""
        if (case := self.case) is None:
            raise MamaMiaError("There is no exam. Open one first.")
        return case

    def subject(self, **overrides: Any) -> dict[str, Any]:
        """The mask and the options, as the jobs that measure take them."""
        if not self.mask or self.mask.blank:
            raise MamaMiaError("There is no mask yet. Segment the exam, or draw one.")
        labels, provenance = self.mask.read()
        return {
            "mask": labels,
            "provenance": provenance,
            "options": replace(self.options(), **overrides),
        }

    def _store_inputs(self) -> Hashable:
        return self.engine and (self.engine, self.store_version)

    def _forecast_inputs(self) -> Hashable:
        if not (case := self.case) or (model := self.model("segmentation")) == NO_MODEL:
            return None
        settings = (self.choices.get("Quality"), self.choices.get("Device"))
        return (case.signature, hint_signature(case), self._store_inputs(), model, settings)

    async def _forecast(self) -> float:
        return await self.with_engine("forecast", self.require_case(), options=self.options())

    def _mask_inputs(self) -> Hashable:
        if not (mask := self.mask) or mask.blank:
            return None
        return (mask.case.signature, mask.signature, mask.case.get("HR"), mask.case.get("HER2"))

    async def _measure(self) -> Result:
        subject = self.subject(pcr_model=NO_MODEL)
        return await self.with_helper("assess", self.require_case(), **subject)

    def _pcr_inputs(self) -> Hashable:
        if self.measured.value is None or (model := self.model("pcr")) == NO_MODEL:
            return None
        return (self._mask_inputs(), self._store_inputs(), model, self.choices.get("Device"))

    async def _classify(self) -> Result:
        exam, subject = self.require_case(), self.subject()
        try:
            return await self.with_engine("assess", exam, observer=self.classifying, **subject)
        finally:
            self.classifying = Activity()


def _held(case: Case | None, *, local: bool) -> HeldExam | None:
    return HeldExam(case.signature, lambda: case.for_worker(local=local)) if case else None
