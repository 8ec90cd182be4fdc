"""The worker's loop. One thread listens, so that a job can be steered while it runs.

Requests are {"id", "job", "arguments"}, with "exam" when the exam changes and "opens" when the
job's own exam is the next one; and {"id", "steer"}.
Replies are {"id", "event", …}: any "progress", "draft" and "score", then "done", "failed" or
"cancelled".
"""

import logging
import os
import queue
import threading
import time
from typing import Any, BinaryIO

from MamaMiaLib.errors import AmbiguousError, CancelledError, MamaMiaError, explained
from MamaMiaLib.imaging.volume import Volume
from MamaMiaLib.progress import Observer
from MamaMiaLib.provenance import Provenance
from MamaMiaLib.streams import take_standard_streams
from MamaMiaLib.worker.messages import GREETING, PROTOCOL, Message, encode, receive

logger = logging.getLogger(__name__)

_REPORT_INTERVAL_S = 0.1
#: A mask changes ever less, and each draft has the viewer measure and draw it.
_DRAFT_INTERVALS_S = (1.5, 10.0)
#: How long a job gets to tidy up after its client has gone.
_LAST_WORDS_S = 0.5


class _Call(Observer):
    """One request, and the channel on which its job reports."""

    def __init__(self, request: Message, output: BinaryIO) -> None:
        self.request, self._output = request, output
        self.steering: set[str] = set()
        self._stage, self._next_report, self._next_draft = "", 0.0, 0.0
        self._draft_started = 0.0
        self._first_draft: float | None = None

    def send(self, event: str, **content: Any) -> None:
        self._output.writelines(encode({"id": self.request["id"], "event": event, **content}))
        self._output.flush()

    def progress(self, stage: str, done: int = 0, total: int = 0) -> None:
        if "cancel" in self.steering:
            raise CancelledError
        if stage != self._stage or time.monotonic() >= self._next_report:
            self._stage, self._next_report = stage, time.monotonic() + _REPORT_INTERVAL_S
            self.send("progress", stage=stage, done=done, total=total)

    def wants_draft(self) -> bool:
        self._draft_started = time.monotonic()
        return self._draft_started >= self._next_draft

    def draft(self, mask: Volume, provenance: Provenance) -> None:
        mask = mask.cropped()
        now, pause = time.monotonic(), 0.0  # They come at once until there is a mask to see.
        if self._first_draft or mask.array.any():
            self._first_draft = self._first_draft or now
            self.send("draft", mask=mask, provenance=provenance)
            shortest, longest = _DRAFT_INTERVALS_S
            pause = min(max(now - self._first_draft, shortest), longest)
        self._next_draft = now + max(pause, 4 * (now - self._draft_started))  # A fifth of the time.

    def score_so_far(self, score: float, members: int, total: int) -> None:
        self.send("score", score=score, members=members, total=total)

    def satisfied(self) -> bool:
        return "keep" in self.steering


def serve() -> None:
    """Run jobs, one at a time, until standard input closes."""
    source, output = take_standard_streams()
    output.write(b"%s%d\n" % (GREETING, PROTOCOL))
    output.flush()
    calls: dict[int, _Call] = {}
    waiting: queue.SimpleQueue[_Call] = queue.SimpleQueue()
    threading.Thread(target=_listen, args=(source, output, calls, waiting), daemon=True).start()

    from MamaMiaLib.worker.jobs import Jobs  # Slow; meanwhile the first exam can arrive.

    jobs = Jobs()
    while call := waiting.get():
        try:
            with explained():
                jobs.hold(call.request.pop("exam", None))
                call.progress("Starting")
                value = jobs.run(call.request["job"], call.request["arguments"], call)
            if call.request.get("opens"):
                call.progress("Showing the exam")
                jobs.hold({"exam": value["exam"], "storage_order": value["storage_order"]})
            call.send("done", value=value)
        except CancelledError:
            call.send("cancelled")
        except AmbiguousError as error:
            call.send("failed", message=error.problem, choices=error.choices)
        except MamaMiaError as error:
            call.send("failed", message=str(error))
        except Exception as error:  # The worker must outlive a fault in one job.
            logger.exception("A job failed")
            call.send("failed", message=_unexpected(error))
        del calls[call.request["id"]]


def _unexpected(error: Exception) -> str:
    if isinstance(error, ImportError):
        return f"The worker's environment is incomplete ({error}). Repair it in the settings."
    return f"MamaMia met an unexpected fault ({error!r}). Please report it."


def _listen(
    source: Any, output: BinaryIO, calls: dict[int, _Call], waiting: queue.SimpleQueue[_Call]
) -> None:
    status = 0
    try:
        while True:
            request = receive(source)
            if "steer" not in request:
                calls[request["id"]] = _Call(request, output)
                waiting.put(calls[request["id"]])
            elif call := calls.get(request["id"]):
                call.steering.add(request["steer"])
    except EOFError:
        pass
    except Exception as error:  # Nothing later in the stream can be trusted.
        logger.error("The worker cannot read a message: %r", error)
        status = 1
    for call in list(calls.values()):
        call.steering.add("cancel")
    time.sleep(_LAST_WORDS_S if calls else 0)
    os._exit(status)
