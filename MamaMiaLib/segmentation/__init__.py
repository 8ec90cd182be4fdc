"""From an exam to a mask: with an nnU-Net ensemble, or from a point or a box with no model."""
