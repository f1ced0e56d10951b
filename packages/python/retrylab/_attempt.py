"""One HTTP attempt, apart from its I/O: what it tells the pool, and what the SDK is given.

`sdk` is the openai or anthropic module. Some versions are built on httpx and some on httpx2, so
requests and responses have no static type here.
"""

import sys
import time
from collections.abc import AsyncIterator, Iterator
from contextlib import contextmanager
from datetime import timedelta
from functools import cache
from typing import Any

from ._events import Events
from ._interface import ABANDONED, Ending, Reason, Reply
from ._line import now_us
from ._replies import has_input_limit, parse_object, read_reply
from ._ticket import NotSentError, Ticket
from ._tokens import Charge, find_usage

FINAL = {"x-should-retry": "false"}  # both SDKs obey it, so their retries do not stack on ours
REFUSALS = {
    Reason.REFUSED_LOCALLY: (429, "insufficient_quota"),
    Reason.MAX_ELAPSED: (503, "overloaded_error"),
}


def httpx_of(request: Any) -> Any:
    return sys.modules[type(request).__module__.partition(".")[0]]


@cache
def _as_stream(body: type, httpx: Any) -> type:
    return type(body.__name__, (body, httpx.SyncByteStream, httpx.AsyncByteStream), {})


class _RaisingBody:
    def __init__(self, error: Exception) -> None:
        self.error = error

    def __iter__(self) -> Iterator[bytes]:
        raise self.error

    def __aiter__(self) -> AsyncIterator[bytes]:
        raise self.error


def failed_response(sdk: Any, request: Any, cause: Exception) -> Any:
    """Makes the SDK raise its usual error, at once.

    It would retry any exception from `send`. So it gets a final status, and meets the exception
    when it reads the body.
    """
    httpx = httpx_of(request)
    if isinstance(cause, NotSentError) and cause.reason in REFUSALS:
        status, kind = REFUSALS[cause.reason]
        body = {"error": {"type": kind, "code": kind, "message": str(cause)}}
        return httpx.Response(status, headers=FINAL, json=body, request=request)
    is_late = isinstance(cause, NotSentError | httpx.TimeoutException)
    error = (sdk.APITimeoutError if is_late else sdk.APIConnectionError)(request=request)
    error.__cause__ = cause
    stream = _as_stream(_RaisingBody, httpx)(error)
    return httpx.Response(599, headers=FINAL, stream=stream, request=request)


class Attempt:
    def __init__(self, sdk: Any, ticket: Ticket, request: Any, charge: Charge) -> None:
        self.sdk, self.httpx = sdk, httpx_of(request)
        self.ticket, self.request, self.charge = ticket, request, charge
        self.started_s = time.monotonic()
        self.response: Any = None
        self.chunks: Any = None  # the rest of the body
        self.held: list[bytes] = []  # read, and not yet handed on
        self.events: Events | None = None
        self.is_streamed = False
        self.error: Exception | None = None
        self.reply = Reply()
        if (left_s := ticket.left_s) < float("inf"):
            request.extensions["timeout"] = {
                phase: max(0.001, min(left_s, limit_s or left_s))
                for phase, limit_s in request.extensions.get("timeout", {}).items()
            }

    def begin(self, response: Any, chunks: Any, wants_stream: bool) -> None:
        self.response, self.chunks = response, chunks
        self.reply = read_reply(response.status_code, response.headers)
        kind = response.headers.get("content-type", "")
        self.is_streamed = wants_stream and response.is_success and "application/json" not in kind
        if self.is_streamed and "text/event-stream" in kind:
            self.events = Events()

    def take(self, chunk: bytes | None) -> bool:
        """Notes the next chunk, or None at the end. True while the body must be held back."""
        events = self.events
        if chunk is None:
            if events and not events.is_whole and not events.error:
                raise self.httpx.RemoteProtocolError(
                    "the stream ended before the answer did", request=self.request
                )
            return False
        if self.ticket.left_s <= 0:
            raise self.httpx.ReadTimeout("the call's deadline has passed", request=self.request)
        self.held.append(chunk)
        if not events:
            self.reply = self.reply._replace(has_output=self.is_streamed)
            return not self.is_streamed
        events.feed(chunk)
        if events.error:
            self.reply = read_reply(200, self.response.headers, events.error)
        if events.has_output and (events.error or not self.reply.has_output):
            ending = Ending.STREAM_ERROR if events.error else Ending.COMPLETE
            self.reply = self.reply._replace(status=200, ending=ending, has_output=True)
        return not events.has_output and not events.error

    @contextmanager
    def watching(self) -> Iterator[None]:
        """Keeps a network error for later."""
        try:
            yield
        except (self.httpx.TransportError, self.httpx.DecodingError) as error:
            self.error = error
            ending = Ending.STREAM_CUT if self.is_streamed else Ending.RESET
            if isinstance(error, self.httpx.ReadTimeout):  # others say nothing of a server's queue
                ending = Ending.TIMED_OUT
            status = self.reply.status if self.is_streamed or self.reply.status >= 300 else 0
            self.reply = self.reply._replace(status=status, ending=ending)
            if self.ticket.left_s <= 0:
                self.reply = ABANDONED

    @property
    def goes_on(self) -> bool:
        """Whether the caller is to read the rest, so that the attempt has not ended."""
        return self.is_streamed and self.reply.has_output and not self.error

    def outcome(self) -> Reply:
        """The reply, with what its body has said so far."""
        usage = self.events.usage if self.events else {}
        if not self.error and not self.is_streamed:
            content, response = b"".join(self.held), self.response
            self.held, usage = [content], find_usage(content)
            if not response.is_success or b'"error"' in content[:64]:
                body = parse_object(content)
                # A stored response or batch has an id, and may tell of an error of its own.
                if not response.is_success or (body.get("error") and "id" not in body):
                    self.reply = read_reply(response.status_code, response.headers, body)
        if not usage or self.reply is ABANDONED:
            return self.reply
        used = self.charge.used(usage, has_input_limit(self.response.headers))
        return self.reply._replace(used_tokens=used)

    def await_reader(self, is_awaited: bool = True) -> None:
        """The line ends an attempt whose stream is left unread for long."""
        if turn := self.ticket.turn:
            turn.unread = (now_us(), self.outcome) if is_awaited else None

    def result(self, advice: dict[str, str] = FINAL) -> Any:
        """What the SDK gets. `advice` is added to an error's headers."""
        if self.error:
            return failed_response(self.sdk, self.request, self.error)
        original = self.response
        status, headers = original.status_code, original.headers.copy()
        if headers.pop("content-encoding", None):  # the chunks are decoded
            headers.pop("content-length", None)
        if original.is_success and self.reply.failure and not self.is_streamed:
            status = self.reply.status if self.reply.status >= 400 else 502
        if status >= 300:
            headers.update(advice)
        if self.goes_on:
            self.await_reader()
            stream = _as_stream(_LiveBody, self.httpx)(self)
        else:
            stream = self.httpx.ByteStream(b"".join(self.held))
        response = self.httpx.Response(
            status,
            headers=headers,
            stream=stream,
            request=original.request,
            extensions=original.extensions,
            history=original.history,
        )
        response.elapsed = timedelta(seconds=time.monotonic() - self.started_s)
        if not self.goes_on:
            response.read()
        return response


class _LiveBody:
    """The rest of a stream. It holds the permit until it is closed."""

    def __init__(self, attempt: Attempt) -> None:
        self.attempt = attempt

    def _hand_on(self) -> bytes:
        attempt = self.attempt
        if attempt.error:
            raise attempt.error
        attempt.await_reader()
        chunk = b"".join(attempt.held)
        attempt.held.clear()
        return chunk

    def __iter__(self) -> Iterator[bytes]:
        attempt = self.attempt
        try:
            while chunk := self._hand_on():
                yield chunk
                attempt.await_reader(False)
                with attempt.watching():
                    attempt.take(next(attempt.chunks, None))
        finally:
            self.close()

    async def __aiter__(self) -> AsyncIterator[bytes]:
        attempt = self.attempt
        try:
            while chunk := self._hand_on():
                yield chunk
                attempt.await_reader(False)
                with attempt.watching():
                    attempt.take(await anext(attempt.chunks, None))
        finally:
            await self.aclose()

    def close(self) -> None:
        self.attempt.ticket.end(self.attempt.outcome())
        self.attempt.response.close()

    async def aclose(self) -> None:
        self.attempt.ticket.end(self.attempt.outcome())
        await self.attempt.response.aclose()
