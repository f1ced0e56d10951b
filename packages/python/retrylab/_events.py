"""Follows server-sent events, to tell whether the answer has begun, failed or ended."""

import re
from typing import Any

from ._replies import as_object, parse_object
from ._tokens import find_usage

# Events that carry none of the answer, so a stream that breaks after them can be asked for again.
OPENING_EVENTS = (
    "ping",
    "keepalive",
    "message_start",
    "content_block_start",
    "response.created",
    "response.in_progress",
    "response.output_item.added",
    "response.content_part.added",
)
LAST_EVENTS = "message_stop", "response.completed", "response.incomplete"
# Once the answer has begun, an event with none of these is more text, and need not be parsed.
NEWS = re.compile(
    rb'"(?:error"|message_stop|response\.(?:failed|completed|incomplete)|finish_reason"\s*:\s*")'
)


class Events:
    def __init__(self) -> None:
        self.has_output = False
        self.error: dict[str, Any] = {}
        self.usage: dict[str, Any] = {}
        self.is_whole = False  # as far as we can tell, for an API whose last event we do not know
        self._has_last_event = False
        self._partial_line: list[bytes] = []

    def feed(self, chunk: bytes) -> None:
        *lines, rest = chunk.replace(b"\r", b"\n").split(b"\n")
        if lines:
            lines[0] = b"".join((*self._partial_line, lines[0]))
            self._partial_line.clear()
        self._partial_line.append(rest)
        for line in lines:
            if line.startswith(b"data:") and not self.error:
                data = line[5:].strip()
                self.usage |= find_usage(data)
                if not self.has_output or data == b"[DONE]" or NEWS.search(data):
                    self._read(data)

    def _read(self, data: bytes) -> None:
        event = parse_object(data)
        kind = event.get("type")
        response = as_object(event.get("response"))
        choices = event.get("choices")
        if event.get("error") or kind in ("error", "response.failed"):
            self.error = as_object(event.get("error") or response.get("error")) or event
        elif data == b"[DONE]" or kind in LAST_EVENTS:
            self.has_output = self.is_whole = True
        elif kind in OPENING_EVENTS:
            self._has_last_event |= kind not in ("ping", "keepalive")
        elif isinstance(choices, list):
            self._has_last_event = True
            for choice in map(as_object, choices):
                delta = {**as_object(choice.get("delta")), "role": None}
                self.is_whole |= bool(choice.get("finish_reason"))
                self.has_output |= self.is_whole or any((choice.get("text"), *delta.values()))
        else:
            self.has_output = True
            self.is_whole |= not self._has_last_event
