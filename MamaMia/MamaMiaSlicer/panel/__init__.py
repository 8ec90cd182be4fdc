"""The panel. Each section reads the session several times a second."""
