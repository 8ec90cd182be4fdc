"""The one pipeline that every front end calls: exam → mask → lesions → pCR.

Models, and torch with them, are imported only where a model runs, so the rest works in Slicer.
"""
