"""A batch's time against that of its networks, and its memory as it goes.

python Benchmarks/batch.py COHORT --model NAME [--pcr-model NAME] [--quality QUALITY]
"""

import argparse
import tempfile

import psutil
from timing import timed

from MamaMiaLib import Observer, Options, run_batch
from MamaMiaLib.networks.runners import Members


class Watch(Observer):
    """Notes the memory after each case, and adds up the time of all passes."""

    def __init__(self):
        self.gigabytes, self.network_s, run = [], 0.0, Members.run

        def timed_run(*arguments):
            seconds, output = timed(lambda: run(*arguments))
            self.network_s += seconds
            return output

        Members.run = timed_run

    def progress(self, stage, done=0, total=0):
        """Note the memory."""
        if stage == "Analysing" and done:
            self.gigabytes.append(round(psutil.Process().memory_info().rss / 1e9, 1))


def main():
    """Run the batch that the command line describes, and then again with nothing to do."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cohort")
    parser.add_argument("--model", required=True)
    parser.add_argument("--pcr-model")
    parser.add_argument("--quality", default="standard")
    asked = vars(parser.parse_args())
    cohort, options, watch = asked.pop("cohort"), Options(**asked), Watch()
    with tempfile.TemporaryDirectory() as folder:
        seconds, result = timed(lambda: run_batch(cohort, folder, options, observer=watch))
        again = timed(lambda: run_batch(cohort, folder, options))[0]
    print(f"{len(result.analysed)} cases in {seconds:.0f} s; run again, {again:.1f} s")
    print(f"{seconds / watch.network_s:.2f} times the networks' {watch.network_s:.0f} s")
    print("GB after each case:", *watch.gigabytes)


if __name__ == "__main__":
    main()
