"""The Slicer side of MamaMia. Imports point one way: panel → session → scene → MamaMiaLib."""
