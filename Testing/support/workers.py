"""Real worker processes."""

import asyncio
import io
import os
import sys

from MamaMiaLib.worker.client import HeldExam, Worker
from MamaMiaLib.worker.launch import Command
from MamaMiaLib.worker.messages import receive


def own_worker():
    return Worker(Command.worker_in(sys.executable, os.environ))


def worker_of(*arguments):
    return Worker(Command([str(argument) for argument in arguments], os.environ))


def held(exam):
    return HeldExam(exam.id, lambda: {"exam": exam, "order": None, "storage_order": "LPS"})


def decoded(content):
    return receive(io.BytesIO(content))


def run(scenario, *workers):
    """Run a coroutine, with a limit on its time, and end the workers afterwards."""

    async def main():
        try:
            return await asyncio.wait_for(scenario, 300)
        finally:
            for worker in workers:
                await worker.close()

    return asyncio.run(main())
