"""A TID 1500 measurement report, with a group for each lesion."""

import highdicom
from highdicom import sr
from pydicom.sr.coding import Code

from MamaMiaLib.analysis.pipeline import Analysis
from MamaMiaLib.export import terminology
from MamaMiaLib.export.dicom.codes import label_of, new_series, side_of, snomed
from MamaMiaLib.export.dicom.sources import Sources
from MamaMiaLib.lesions.findings import Lesion
from MamaMiaLib.tasks import Task

_SERIES_NUMBER = 9002
#: Names the program as an observer. It is a UUID's, and stays the same.
_DEVICE_UID = "2.25.147893215066385942380117452698803412771"
_MILLILITRES, _MILLIMETRES = Code("mL", "UCUM", "milliliter"), Code("mm", "UCUM", "millimeter")


def report_of(
    analysis: Analysis, sources: Sources, segmentation: highdicom.seg.Segmentation
) -> sr.Comprehensive3DSR:
    """Each group refers to its lesion's segment."""
    device = sr.DeviceObserverIdentifyingAttributes(uid=_DEVICE_UID, name="MamaMia")
    observer = sr.ObserverContext(sr.CodedConcept("121007", "DCM", "Device"), device)
    content = sr.MeasurementReport(
        observation_context=sr.ObservationContext(observer_device_context=observer),
        procedure_reported=snomed(analysis.exam.does.procedure),
        imaging_measurements=[
            _group(number, lesion, sources, segmentation, analysis.exam.does)
            for number, lesion in enumerate(analysis.findings.lesions, 1)
        ],
    )
    return sr.Comprehensive3DSR(
        evidence=[*sources.headers, segmentation],
        content=content,
        is_complete=True,
        **new_series(_SERIES_NUMBER, "measurements"),
    )


def _group(
    number: int,
    lesion: Lesion,
    sources: Sources,
    segmentation: highdicom.seg.Segmentation,
    task: Task,
) -> sr.VolumetricROIMeasurementsAndQualitativeEvaluations:
    segment = segmentation.get_segment_description(number)
    figures = (
        (("118565006", "Volume"), lesion.volume_ml, _MILLILITRES),
        (("103339001", "Long axis"), lesion.longest_diameter_mm, _MILLIMETRES),
        (("103340004", "Short axis"), lesion.orthogonal_sizes_mm[1], _MILLIMETRES),
    )
    return sr.VolumetricROIMeasurementsAndQualitativeEvaluations(
        tracking_identifier=sr.TrackingIdentifier(segment.tracking_uid, segment.tracking_id),
        referenced_segment=sr.ReferencedSegment(
            sop_class_uid=segmentation.SOPClassUID,
            sop_instance_uid=segmentation.SOPInstanceUID,
            segment_number=number,
            source_series=sr.SourceSeriesForSegmentation.from_source_image(sources.headers[0]),
        ),
        finding_type=snomed(terminology.type_of(label_of(lesion, task), task)),
        finding_sites=[sr.FindingSite(snomed(task.organ), laterality=side_of(lesion, task))],
        measurements=[
            sr.Measurement(snomed(name), round(value, 4), unit) for name, value, unit in figures
        ],
    )
