"""DICOM exports: a segmentation, and a measurement report that refers to it."""
