"""Exporting the current mask. The engine makes what it can; DICOM never leaves this machine."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from MamaMiaLib.analysis.options import NO_MODEL
from MamaMiaLib.export.formats import DICOM
from MamaMiaSlicer.scene.uncertainty import read_uncertainty

if TYPE_CHECKING:
    from MamaMiaSlicer.session.session import Session


async def export(session: "Session", folder: Path, *, dicom: bool) -> list[str]:
    """Write all files or none, and return their paths."""
    await session.list_models()
    formats, has_engine = await session.formats.settled(), session.store.value is not None
    case, subject = session.require_case(), session.subject()
    uncertainty, files = session.mask and read_uncertainty(session.mask), {}
    if dicom:
        measured_only = subject | {"options": replace(subject["options"], pcr_model=NO_MODEL)}
        files = await session.with_helper(
            "render", case, observer=session.activity, titles=[DICOM.title], **measured_only
        )
    titles = [
        kind["title"] for kind in formats or () if has_engine or not kind["needs_environment"]
    ]
    render = session.with_engine if has_engine else session.with_helper
    files |= await render(
        "render", case, observer=session.activity, titles=titles, uncertainty=uncertainty, **subject
    )
    return await session.with_helper(
        "place",
        files=files,
        folder=str(folder),
        exam_title=case.exam().title,
        by_person=subject["provenance"].by_person,
    )
