"""Describing other tools' model folders with a card, without running anything in them."""
