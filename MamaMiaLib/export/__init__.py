"""Writing exams and analyses to files."""
