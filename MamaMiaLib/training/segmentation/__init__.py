"""Training a segmentation model with nnU-Net."""
