"""What a call costs a token limit: a low guess beforehand, and then by its reply's `usage`."""

import json
import re
from enum import Enum, auto
from typing import Any, NamedTuple

CHARACTERS_PER_TOKEN = 4
TOKENS_PER_MEDIA = 256
MOST_TOKENS = 10**12
PROMPT_KEYS = "tools", "system", "instructions", "messages", "input", "prompt"  # as they are cached
OUTPUT_KEYS = "max_tokens", "max_completion_tokens", "max_output_tokens"
MEDIA_KEYS = {"image_url", "input_audio", "file_data"}
FREE_KEYS = {"role", "type", "signature", "encrypted_content", "cache_control"}

USAGE = re.compile(rb'"usage"\s*:\s*(?=\{)')  # never in a string, whose quotes are escaped
LONGEST_USAGE = 4096
_decode_first = json.JSONDecoder().raw_decode


class Rule(Enum):
    FREE = auto()
    OPENAI = auto()  # the larger of input and max_tokens
    AZURE = auto()  # their sum
    ANTHROPIC = auto()  # input that is not read from the cache


def _characters(value: object, skips_cached: bool, before: int = 0) -> int:
    """`before` and those of `value`, or only those after the last cache mark."""
    if isinstance(value, str):
        return before + len(value)
    if isinstance(value, list):
        if value and type(value[0]) is int:  # token ids
            return before + len(value) * CHARACTERS_PER_TOKEN
        for child in value:
            before = _characters(child, skips_cached, before)
    elif isinstance(value, dict):
        if value.get("type") == "base64":
            return before + TOKENS_PER_MEDIA * CHARACTERS_PER_TOKEN
        for key, child in value.items():
            if key in MEDIA_KEYS:
                before += TOKENS_PER_MEDIA * CHARACTERS_PER_TOKEN
            elif key not in FREE_KEYS:
                before = _characters(child, skips_cached, before)
        if skips_cached and value.get("cache_control"):
            return 0
    return before


def _count(figures: dict[str, Any], *keys: str) -> int:
    counts: list[int] = [figures[key] for key in keys if type(figures.get(key)) is int]
    return min(MOST_TOKENS, max([0, *counts]))


class Charge(NamedTuple):
    rule: Rule = Rule.FREE
    max_tokens: int = 0

    @classmethod
    def of(cls, rule: Rule, body: dict[str, Any]) -> "Charge":
        return cls(rule, _count(body, *OUTPUT_KEYS))

    def _for_input(self, tokens: int) -> int:
        if self.rule == Rule.OPENAI:
            return max(tokens, self.max_tokens)
        return tokens + self.max_tokens if self.rule == Rule.AZURE else tokens

    def on_arrival(self, body: dict[str, Any]) -> int:
        skips_cached = self.rule == Rule.ANTHROPIC
        if self.rule == Rule.FREE or (skips_cached and body.get("cache_control")):
            return 0
        characters = _characters([body.get(key) for key in PROMPT_KEYS], skips_cached)
        return self._for_input(-(-characters // CHARACTERS_PER_TOKEN))

    def used(self, usage: dict[str, Any], has_input_limit: bool) -> int:
        """0 if `usage` does not say."""
        if self.rule == Rule.FREE or not usage.keys() & {"input_tokens", "prompt_tokens"}:
            return 0
        tokens = _count(usage, "input_tokens", "prompt_tokens")
        if self.rule == Rule.ANTHROPIC:
            tokens += _count(usage, "cache_creation_input_tokens")
            tokens += 0 if has_input_limit else _count(usage, "output_tokens")
        return max(1, self._for_input(tokens))


def find_usage(text: bytes) -> dict[str, Any]:
    """The last `usage` in a JSON text, found without parsing the rest."""
    at = len(text)
    while (at := text.rfind(b'"usage"', 0, at)) >= 0:
        if found := USAGE.match(text, at):
            try:
                start = found.end()
                usage = _decode_first(text[start : start + LONGEST_USAGE].decode("latin-1"))[0]
            except (ValueError, RecursionError):
                break
            return {key: value for key, value in usage.items() if value is not None}
    return {}
