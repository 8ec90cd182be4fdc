"""Garble an input, once for each seed, and print how many worked and how many were refused.

python -m support.mutations dicom|messages FOLDER FIRST_SEED LAST_SEED
"""

import faulthandler
import random
import re
import resource
import sys
from pathlib import Path

from MamaMiaLib import MamaMiaError, Options, read_exam
from MamaMiaLib.phantom.dicom import phantom_datasets, write_datasets
from MamaMiaLib.worker.messages import ProtocolError, encode

from support.dicom import EXAM, enhanced
from support.workers import decoded

MOST_SECONDS, MOST_BYTES = 20, 4 * 2**30


def mutated(content, rng, reach):
    """A few bytes changed, dropped or doubled, among the first so many."""
    content = bytearray(content)
    for _ in range(rng.randint(1, 3)):
        place, kind = rng.randrange(min(reach, len(content))), rng.random()
        if kind < 0.5 and (digit := re.compile(rb"\d").search(bytes(content), place)):
            content[digit.start()] = rng.choice(b"0123456789")
        elif kind < 0.9:
            content[place] = rng.choice([0, 255, rng.randrange(256), *b"0123456789-.e\\"])
        else:
            content[place : place + 4] = content[place : place + 4] * rng.choice([0, 2])
    return bytes(content)


def dicom(folder):
    series = phantom_datasets(EXAM)
    for name, layout in {"classic": series, "enhanced": enhanced(series)}.items():
        (folder / name).mkdir()
        write_datasets(layout, folder / name)

    def attempt(rng):
        exam = folder / rng.choice(["classic", "enhanced"])
        whole = (victim := rng.choice(sorted(exam.iterdir()))).read_bytes()
        try:
            victim.write_bytes(mutated(whole, rng, 2500))
            read_exam(exam).summary()
        finally:
            victim.write_bytes(whole)

    return attempt


def messages(folder):
    parts = encode({"id": 1, "exam": EXAM, "arguments": {"options": Options(point=(1, 2, 3))}})

    def attempt(rng):
        try:
            decoded(mutated(b"".join(parts), rng, len(parts[0])))
        except (ProtocolError, EOFError) as error:
            raise MamaMiaError from error

    return attempt


if __name__ == "__main__":
    kind, folder, first, last = sys.argv[1:]
    attempt, refused = {"dicom": dicom, "messages": messages}[kind](Path(folder)), 0
    resource.setrlimit(resource.RLIMIT_DATA, (MOST_BYTES, MOST_BYTES))
    for seed in (seeds := range(int(first), int(last))):
        print("Seed", seed, file=sys.stderr)
        faulthandler.dump_traceback_later(MOST_SECONDS, exit=True)
        try:
            attempt(random.Random(seed))
        except MamaMiaError:
            refused += 1
    print(len(seeds) - refused, refused)
