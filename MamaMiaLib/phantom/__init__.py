"""Synthetic breast exams with a known answer, for the demo and for tests."""
