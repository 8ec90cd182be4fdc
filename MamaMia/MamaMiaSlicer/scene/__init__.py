"""The MRML adapter: exams, masks and results as nodes. It needs MRML, but no application."""
