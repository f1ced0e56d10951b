"""Whether a request is inference, and if so which limits it counts against."""

import hashlib
import math
import re
from collections.abc import Hashable
from typing import Any, NamedTuple

from ._replies import as_object, parse_object
from ._tokens import Charge, Rule

# An allow-list, under any prefix: sending an unknown request again might make two of something.
# The last row is Bedrock's and Vertex's, and counts only after a model's name.
INFERENCE = re.compile(
    r"""(?: /(?:deployments|models?)/(?P<model>.+?) )?
    (?P<endpoint>
        /(?:chat/)?completions | /complete | /embeddings | /moderations | /rerank
      | /responses(?:/compact|/input_tokens)? | /messages(?:/count_tokens)?
      | /images/(?:generations|edits|variations) | /audio/(?:speech|transcriptions|translations)
      | (?(model) (?:/invoke(?:-with-response-stream)? | :rawPredict | :streamRawPredict) | (?!) )
    )$""",
    re.VERBOSE,
)
UPLOADS = "/images/", "/audio/"  # the endpoints that take a form
COUNTS = "/count_tokens", "/input_tokens", "/count-tokens:rawPredict"  # free, and limited apart
# A message that is added to a thread has none of these, nor has the completion of an upload.
ASKING_KEYS = {"model", "messages", "input", "prompt"}
# With these, a request starts or changes something that outlasts it.
LASTING_KEYS = "background", "conversation", "thread", "container", "mcp_servers"
# The provider runs these tools, with effects.
ACTING_TOOL = re.compile("mcp|shell|code_execution|code_interpreter")
# A gateway limits each end user, and a service tier has its own capacity.
KIND_KEYS = "user", "safety_identifier", "service_tier", "speed"
KEY_HEADERS = b"authorization", b"x-api-key", b"api-key", b"openai-organization", b"openai-project"


class Inference(NamedTuple):
    host: str
    model: str
    account: Hashable  # what else tells its limits from others
    kind: Hashable  # calls of one kind share a fate
    charge: Charge
    tokens: int
    identity: int  # the same when the request is made again


def _is_only_asking(body: dict[str, Any]) -> bool:
    tools = body.get("tools")
    for tool in map(as_object, tools if isinstance(tools, list) else ()):
        if ACTING_TOOL.match(str(tool.get("type"))) or tool.get("container"):
            return False
    return not any(map(body.get, LASTING_KEYS)) and not ASKING_KEYS.isdisjoint(body)


def read_request(request: Any) -> Inference | None:
    """Of an httpx request. None for one that is to be left to the SDK."""
    url = request.url
    path = url.path
    if request.method != "POST" or not (found := INFERENCE.search(path)):
        return None
    headers = {name.lower(): value for name, value in request.headers.raw}
    if b"content-length" not in headers:  # a body that can be read only once
        return None
    content, body = headers[b"content-length"], {}
    if headers.get(b"content-type", b"").startswith(b"application/json"):
        content = request.read()
        if not _is_only_asking(body := parse_object(content)):
            return None
    elif not found["endpoint"].startswith(UPLOADS):
        return None

    if path.endswith(COUNTS):
        rule = Rule.FREE
    elif b"anthropic-version" in headers or "anthropic_version" in body:
        rule = Rule.ANTHROPIC
    elif b"api-key" in headers or url.host.endswith(".azure.com"):
        rule = Rule.AZURE
    else:
        rule = Rule.OPENAI
    charge = Charge.of(rule, body)
    host = url.netloc.decode()
    model = str(body.get("model") or found["model"] or found["endpoint"])
    # After its first comma, an AWS signature differs with every request.
    key = b"\n".join(headers.get(name, b"").partition(b",")[0] for name in KEY_HEADERS)
    account = hashlib.sha256(key).digest(), found["model"], rule == Rule.FREE
    identity = hash((host, path, account, content))
    timeout_s = request.extensions.get("timeout", {}).get("read") or math.inf
    end_user = as_object(body.get("metadata")).get("user_id")
    # By powers of 4, since a timeout that is what a deadline leaves differs in every call.
    kind = repr([*map(body.get, KIND_KEYS), end_user, math.frexp(timeout_s)[1] // 2])
    return Inference(host, model, account, kind, charge, charge.on_arrival(body), identity)
