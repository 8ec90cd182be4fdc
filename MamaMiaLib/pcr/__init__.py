"""Estimating pathological complete response, from the lesion's images or from receptor status."""
