"""Training, tuning and calibrating pCR classifiers."""
