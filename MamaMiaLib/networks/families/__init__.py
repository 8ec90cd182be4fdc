"""The networks of the brain-metastasis study, which nnU-Net's plans can name."""
