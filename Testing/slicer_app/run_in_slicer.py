"""Slicer runs this with --python-script. It fails unless tests ran and all of them passed."""

import os
import sys
import unittest
from pathlib import Path

import slicer

sys.path.append(str(Path(__file__).parent))
suite = unittest.defaultTestLoader.loadTestsFromNames(os.environ["TESTS"].split())
result = unittest.TextTestRunner(sys.stdout, verbosity=2).run(suite)
slicer.util.exit(0 if result.wasSuccessful() and result.testsRun > len(result.skipped) else 1)
