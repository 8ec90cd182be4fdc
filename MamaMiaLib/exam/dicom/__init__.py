"""DICOM exams: files become frames, frames are grouped by protocol, and a group becomes phases."""
