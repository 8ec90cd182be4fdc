"""A value that follows the scene: recomputed when its inputs change, and absent meanwhile."""

import asyncio
import logging
from collections.abc import Awaitable, Callable, Hashable
from typing import Generic, TypeVar

from MamaMiaLib.errors import MamaMiaError

logger = logging.getLogger(__name__)

T = TypeVar("T")


class Follower(Generic[T]):
    """`inputs` gives something that changes with the inputs, or None if no value is wanted."""

    def __init__(
        self,
        inputs: Callable[[], Hashable],
        compute: Callable[[], Awaitable[T]],
        delay_s: float = 0,
    ) -> None:
        self._inputs, self._compute, self._delay_s = inputs, compute, delay_s
        self._computed_for: Hashable = None
        self._task: asyncio.Task[None] | None = None
        #: The value for the inputs at the last `update`, once it is known; or why there is none.
        self.value: T | None = None
        self.error: str | None = None

    @property
    def pending(self) -> bool:
        """Whether a value is on its way."""
        return self._computed_for is not None and self.value is None and self.error is None

    def update(self, *, start: bool = True) -> None:
        """Drop a value whose inputs have changed and, if `start`, begin on the next."""
        if (inputs := self._inputs()) != self._computed_for:
            if self._task:
                self._task.cancel()
            self._computed_for, self._task, self.value, self.error = inputs, None, None, None
        if start and self.pending and (self._task is None or self._task.cancelled()):
            self._task = asyncio.create_task(self._run(inputs))

    async def settled(self) -> T | None:
        """The value for the inputs as they are now."""
        self.update()
        while self.pending and self._task:
            await asyncio.wait([self._task])
            self.update()
        if self.error:
            raise MamaMiaError(self.error)
        return self.value

    async def _run(self, inputs: Hashable) -> None:
        await asyncio.sleep(self._delay_s)
        try:
            if self._inputs() == inputs:
                self.value = await self._compute()
        except MamaMiaError as error:
            self.error = str(error)
        except Exception as error:
            logger.exception("MamaMia could not update a figure")
            self.error = repr(error)
