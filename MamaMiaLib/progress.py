"""How long work reports to whoever waits for it."""

import os
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TYPE_CHECKING, Protocol, TypeVar

from MamaMiaLib.errors import MamaMiaError

if TYPE_CHECKING:
    from MamaMiaLib.imaging.volume import Volume
    from MamaMiaLib.provenance import Provenance

T = TypeVar("T")
R = TypeVar("R")
#: Each thread may hold a whole exam.
_MOST_THREADS = 8


class Observer:
    """Follows a job and may steer it. Override what you need; this base class only lets it run."""

    def progress(self, stage: str, done: int = 0, total: int = 0) -> None:
        """Hear how far a stage is; `total` is 0 if unknown. Raise `CancelledError` to cancel."""

    def note(self, text: str) -> None:
        """Hear what the user should know, such as which cases were left out."""

    def wants_draft(self) -> bool:
        """Whether to make the mask as it stands now, for `draft`. Asked after every pass."""
        return False

    def draft(self, mask: "Volume", provenance: "Provenance") -> None:
        """Receive the labelled mask as it stands."""

    def score_so_far(self, score: float, members: int, total: int) -> None:
        """Hear the mean pCR score of the members that have finished. It is no probability."""

    def satisfied(self) -> bool:
        """Whether to stop refining and keep the mask as it stands. Asked after every pass."""
        return False


UNOBSERVED = Observer()


def in_threads(
    job: Callable[[T], R], items: Sequence[T], stage: str, observer: Observer
) -> Iterator[R]:
    """A job's results for all items, in order, with progress."""
    pool = ThreadPoolExecutor(min(os.cpu_count() or 1, _MOST_THREADS))
    try:
        observer.progress(stage, 0, len(items))
        for done, result in enumerate(pool.map(job, items), 1):
            observer.progress(stage, done, len(items))
            yield result
    finally:
        pool.shutdown(cancel_futures=True)


class _Identified(Protocol):
    @property
    def id(self) -> str: ...


C = TypeVar("C", bound=_Identified)


def each_case(
    job: Callable[[C], R], cases: Sequence[C], stage: str, observer: Observer
) -> tuple[dict[str, R], list[str]]:
    """A job's results by the cases' IDs, and why each other case has none."""

    def attempt(case: C) -> R | MamaMiaError:
        try:
            return job(case)
        except MamaMiaError as error:
            return MamaMiaError(f"{case.id}: {error}")  # Its traceback would keep the images.

    outcomes = list(zip(cases, in_threads(attempt, cases, stage, observer), strict=True))
    results = {case.id: one for case, one in outcomes if not isinstance(one, MamaMiaError)}
    return results, [str(one) for _, one in outcomes if isinstance(one, MamaMiaError)]
