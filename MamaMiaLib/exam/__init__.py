"""Finding the phases of a dynamic contrast-enhanced exam, wherever it is stored."""
