"""A reviewer paints and moves on, until Slicer stops dead at a moment that a seed chooses."""

import faulthandler
import json
import os
import random
import unittest
from pathlib import Path

from MamaMiaSlicer.driver import Driver


class Kill(unittest.TestCase):
    def work_until_killed(self):
        user, work, seed = Driver(), Path(os.environ["WORKLIST"]), int(os.environ["SEED"])
        rng, log = random.Random(seed), work.with_name("painted.jsonl")
        user.ui.reviewerEdit.text = "Test"
        user.panel.worklist.open(work)
        user.settle()
        reviewing = user.session.reviewing

        def paint():
            corner = tuple(rng.randrange(2, size - 4) for size in reviewing.case.grid.shape)
            user.paint_cube(corner[::-1], 2)
            user.runtime.turn()
            with log.open("a") as file:
                print(json.dumps([reviewing.name, *reviewing.case.grid.points(corner)]), file=file)

        paint()
        workers = (user.session.helper, user.session.engine)
        work.with_name("workers").write_text(
            " ".join(str(worker.connection.process.pid) for worker in workers)
        )
        with Path(os.devnull).open("w") as nowhere:  # It ends the process with no tidying up.
            faulthandler.dump_traceback_later(rng.uniform(0.5, 6), exit=True, file=nowhere)
            while True:
                user.press(rng.choice(["", "", "n", "p", "m\n"]))
                paint()
