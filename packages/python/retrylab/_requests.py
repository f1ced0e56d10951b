"""What a request is charged, and which limits it counts against."""

import hashlib
from collections.abc import Hashable
from typing import Any

from ._replies import parse_object

CHARACTERS_PER_TOKEN = 4
TOKENS_PER_MEDIA = 256
PROMPT_KEYS = "messages", "system", "tools", "input", "instructions", "prompt"
OUTPUT_KEYS = "max_tokens", "max_completion_tokens", "max_output_tokens"
MEDIA_KEYS = "image_url", "input_audio", "file_data"
KEY_HEADERS = "authorization", "x-api-key", "api-key", "openai-organization", "openai-project"
COUNTING_PATHS = "/count_tokens", "/input_tokens"  # free, and limited apart


def _characters(value: object, key: str = "") -> int:
    if key in ("role", "type"):
        return 0
    if key in MEDIA_KEYS or (isinstance(value, dict) and value.get("type") == "base64"):
        return TOKENS_PER_MEDIA * CHARACTERS_PER_TOKEN
    if isinstance(value, dict):
        return sum(_characters(child, name) for name, child in value.items())
    if isinstance(value, list):
        return sum(map(_characters, value))
    if isinstance(value, str):
        return len(value)
    return CHARACTERS_PER_TOKEN if type(value) in (int, float) else 0


def _tokens(request: Any, body: dict[str, Any]) -> int:
    characters = sum(_characters(body.get(key)) for key in PROMPT_KEYS)
    prompt = -(-characters // CHARACTERS_PER_TOKEN)
    output = max((body[key] for key in OUTPUT_KEYS if isinstance(body.get(key), int)), default=0)
    is_azure = "api-key" in request.headers or request.url.host.endswith(".azure.com")
    charges_both = is_azure or "anthropic-version" in request.headers
    return prompt + output if charges_both else max(prompt, output)


def read_request(request: Any) -> tuple[Hashable, int]:
    """What tells an httpx request's limits from others, and the most tokens that it can cost."""
    is_json = request.headers.get("content-type", "").startswith("application/json")
    body = parse_object(request.read()) if is_json else {}
    is_count = request.url.path.endswith(COUNTING_PATHS)
    # After its first comma, an AWS signature differs with every request.
    key = str([request.headers.get(name, "").partition(",")[0] for name in KEY_HEADERS])
    model = body.get("model") or ("messages" in body and request.url.path)
    limits = request.url.netloc, hashlib.sha256(key.encode()).digest(), str(model), is_count
    return limits, 0 if is_count else _tokens(request, body)
