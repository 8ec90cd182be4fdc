"""Bringing models into the store, from other tools' folders, without running anything in them."""
