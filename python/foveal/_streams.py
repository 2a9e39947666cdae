"""Queued work, as Python waits for it."""

import concurrent.futures
from collections.abc import Callable, Generator
from typing import Any

from foveal import _native
from foveal._errors import CancelledError, InvalidArgumentError


class Future(concurrent.futures.Future[Any]):
    """Work that was queued, and the event of its end. It can be awaited.

    Callbacks run on a thread of the library, or in `cancel`, and must not wait for queued work.
    """

    _event: _native.Event

    def __init__(self, on_completion: Callable[[Any], object] | None, token: Any) -> None:
        super().__init__()
        self.token = token
        if on_completion is not None:
            if not callable(on_completion):
                raise InvalidArgumentError("on_completion: expected a function")
            self.add_done_callback(on_completion)

    def cancel(self) -> bool:
        """Stops the work even if it is running. False if it is too late."""
        if self.done():
            return self.cancelled()
        return self._event.cancel() and super().cancel()

    def result(self, timeout: float | None = None) -> Any:
        try:
            return super().result(timeout)
        except concurrent.futures.CancelledError:
            raise CancelledError("the run was cancelled") from None

    def seconds_since(self, earlier: "Future") -> float:
        """From the end of `earlier` to the end of this. It waits for both."""
        return self._event.seconds_since(earlier)

    def __await__(self) -> Generator[Any, None, Any]:
        import asyncio  # Slow to import, and whoever awaits has done so already.

        return asyncio.wrap_future(self).__await__()

    def _complete(self, outcome: Callable[[], Any]) -> None:
        try:
            result = outcome()
        except CancelledError:
            super().cancel()
            self.set_running_or_notify_cancel()
        except Exception as error:
            # The traceback would keep `outcome`, which is only lent.
            self.set_exception(error.with_traceback(None))
        else:
            self.set_result(result)
