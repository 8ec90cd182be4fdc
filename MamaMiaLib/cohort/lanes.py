"""Getting a batch's jobs done: by this process, or by a warm actor on each Ray device."""

import os
import queue
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

from MamaMiaLib.cluster import ray_cluster
from MamaMiaLib.cohort.analyst import STAGES, Analyst, Done, Job
from MamaMiaLib.errors import MamaMiaError
from MamaMiaLib.models.store import ModelStore, home

#: How long a cluster gets to start an actor, or to start it again.
_START_S = 300
_ATTEMPTS = 3
#: Takes jobs until there are none, and hands in each result.
Lane = Callable[[deque[Job], Callable[[Done], None]], None]


def _in_lanes(lanes: Sequence[Lane], waiting: deque[Job]) -> Iterator[Done]:
    results: queue.SimpleQueue[Done | BaseException | None] = queue.SimpleQueue()

    def work(lane: Lane) -> None:
        try:
            lane(waiting, results.put)
            results.put(None)
        except BaseException as error:
            results.put(error)

    for lane in lanes:
        threading.Thread(target=work, args=(lane,), daemon=True).start()
    try:
        for _ in lanes:
            while (result := results.get()) is not None:
                if isinstance(result, BaseException):
                    raise result
                yield result
    except BaseException:
        waiting.clear()
        raise


def _taken_from(waiting: deque[Job]) -> Iterator[Job]:
    with suppress(IndexError):
        while True:
            yield waiting.popleft()


def run_here(jobs: Sequence[Job]) -> Iterator[Done]:
    """The results, as they come."""
    analyst = Analyst()

    def lane(waiting: deque[Job], hand_in: Callable[[Done], None]) -> None:
        for job in _taken_from(waiting):
            hand_in(analyst.run(job))

    try:
        yield from _in_lanes([lane] * STAGES, deque(jobs))
    finally:
        analyst.stop()


class _Actor(Analyst):
    """It uses the batch's model store if it can see that, and otherwise its own machine's."""

    def __init__(self, shared_home: str) -> None:
        super().__init__()
        if Path(shared_home).is_dir():
            os.environ["MAMAMIA_HOME"] = shared_home

    def has(self, models: dict[str, tuple[str, str]]) -> bool:
        with suppress(MamaMiaError):
            store = ModelStore()
            return all(
                store.get(name, kind).identity == one for kind, (name, one) in models.items()
            )
        return False


def run_on_ray(
    jobs: Sequence[Job], models: dict[str, tuple[str, str]], address: str
) -> Iterator[Done]:
    """The results, as they come. `models` has the name and identity of each kind's model."""
    with ray_cluster(address) as resources:
        import ray

        cpus = [node["Resources"].get("CPU", 0) for node in ray.nodes() if node["Alive"]]
        gpus = 0 if jobs[0].options.device == "cpu" else int(resources.get("GPU", 0))
        each = (
            {"num_gpus": 1, "num_cpus": 1}
            if gpus
            else {"num_cpus": min(filter(None, cpus), default=1)}
        )
        remote: Any = ray.remote(_Actor).options(max_concurrency=STAGES, max_restarts=-1, **each)
        count = min(gpus or sum(map(bool, cpus)), len(jobs))
        actors = [remote.remote(str(home().absolute())) for _ in range(count)]
        waiting = deque(jobs)
        for attempt in range(_ATTEMPTS):
            # After a death, cases run alone: one that kills its actor then takes no other along.
            lost: list[Job] = []
            lanes = [partial(_ray_lane, actor, models, lost) for actor in actors]
            yield from _in_lanes(lanes * (1 if attempt else STAGES), waiting)
            if waiting:
                raise MamaMiaError(
                    f"The cluster had no free worker for {_START_S // 60} minutes. Check that "
                    "MamaMia is installed on its machines, and run the same command again."
                )
            waiting = deque(lost)
        for job in waiting:
            yield Done.failed(
                job.case.name, "Its worker died each time, perhaps for lack of memory."
            )


def _ray_lane(
    actor: Any,
    models: dict[str, tuple[str, str]],
    lost: list[Job],
    waiting: deque[Job],
    hand_in: Callable[[Done], None],
) -> None:
    import ray
    from ray.exceptions import GetTimeoutError, RayError

    deadline = time.monotonic() + _START_S
    while waiting and time.monotonic() < deadline:
        try:
            if not ray.get(actor.has.remote(models), timeout=5):
                raise MamaMiaError(
                    "A worker does not have the same models. Put MAMAMIA_HOME on a disk that the "
                    "cluster shares, or add the models on each machine."
                )
        except (GetTimeoutError, RayError):
            time.sleep(0.5)
            continue
        for job in _taken_from(waiting):
            try:
                hand_in(ray.get(actor.run.remote(job)))
            except RayError:
                lost.append(job)
                break
        deadline = time.monotonic() + _START_S
