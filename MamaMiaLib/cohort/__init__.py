"""Many exams at once: finding them, analysing them, reviewing them and exporting labels."""
