"""The soak's client: every API, fault and control call, hang-ups at each stage, and garbage."""

import gzip
import json
import random
import re
import socket
import struct
from collections import Counter

TIMEOUT_S = 60
KEY_COUNT = 200
SETTINGS = {
    "rpm": 600,
    "latency": 0,
    "reject_latency": 0,
    "tool_rounds": 1,
    "paths": ["/orders/*"],
    "faults": [{"kind": "503", "rate": 0.02}],
}

CHAT_PATH = "/v1/chat/completions"
VERTEX = "/v1/projects/p/locations/l/publishers"
# Each with its ending for a stream, if that differs.
STREAMING_PATHS = {
    CHAT_PATH: "",
    "/v1/responses": "",
    "/v1/messages": "",
    "/openai/deployments/d/chat/completions": "",
    "/api/v1/chat/completions": "",
    "/groq/openai/v1/chat/completions": "",
    "/team/vllm/v1/chat/completions": "",
    "/v1beta/models/m:generateContent": "streamGenerateContent?alt=sse",
    f"{VERTEX}/google/models/m:generateContent": "streamGenerateContent",
    f"{VERTEX}/anthropic/models/m:rawPredict": "streamRawPredict",
    "/model/m/converse": "converse-stream",
    "/model/anthropic.m/invoke": "invoke-with-response-stream",
}
SCHEMA = {
    "type": "object",
    "properties": {"id": {"pattern": "^[a-f]{3}-\\d+$"}, "more": {"items": {"$ref": "#"}}},
    "required": ["id"],
}
STATUS_FAULTS = ["429", "slow_down", "quota", "too_large", "400", "401", "500", "502", "529"]
BREAKING_FAULTS = ["reset", "stream_cut", "stream_error", '{"kind": "stream_cut", "clean": true}']
RESET_ON_CLOSE = struct.pack("ii", 1, 0)


class Connection:
    """Bare HTTP, since http.client would take several times as long as the server does."""

    def __init__(self, port):
        self.socket = socket.create_connection(("127.0.0.1", port), TIMEOUT_S)
        self.reader = self.socket.makefile("rb")

    def read_reply(self):
        """Returns the status; raises ConnectionError if the reply breaks off."""
        status = int(self.read_line().split()[1])
        length, chunked = 0, False
        while (line := self.read_line().lower()) != b"\r\n":
            if line.startswith(b"content-length:"):
                length = int(line.split()[1])
            chunked |= line.startswith(b"transfer-encoding:")
        self.reader.read(length)
        while chunked:
            length = int(self.read_line(), 16)
            self.reader.read(length + len(b"\r\n"))
            chunked = length > 0
        return status

    def read_line(self):
        line = self.reader.readline()
        if not line.endswith(b"\n"):
            raise ConnectionError("the reply broke off")
        return line

    def close(self, abruptly=False):
        if abruptly:
            self.socket.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, RESET_ON_CLOSE)
        self.reader.close()
        self.socket.close()


class Traffic:
    def __init__(self, port, seed):
        self.port = port
        self.random = random.Random(seed)
        self.kept = Connection(port)
        self.kinds = Counter()
        self.statuses = Counter()

    def send(self, count, with_resets):
        shares = {
            self.call: 50,
            self.stream: 15,
            self.other_api: 8,
            self.status_fault: 8,
            self.bad_body: 5,
            self.control: 3,
            self.broken_reply: 3,
            self.hang_up: 6,
            self.garbage: 2,
            self.reset: 0.1 if with_resets else 0,
        }
        for kind in self.random.choices(list(shares), list(shares.values()), k=count):
            self.kinds[kind.__name__] += 1
            kind()

    def request(self, path, body, header="", method="POST"):
        data = body if isinstance(body, bytes) else json.dumps(body).encode()
        head = (
            f"{method} {path} HTTP/1.1\r\nHost: localhost\r\nContent-Length: {len(data)}\r\n"
            f"x-api-key: {self.random.randrange(KEY_COUNT)}\r\n{header}\r\n"
        )
        return head.encode() + data

    def prompt(self, stream=False, fault=None):
        """Each prompt is new, so that whatever the server keeps by request has to be bounded."""
        text = f"{self.random.random()} " * self.random.choice([1, 1, 10, 100])
        body = {"model": "m", "max_tokens": 16, "stream": stream}
        path, ending = self.random.choice(list(STREAMING_PATHS.items()))
        if "generateContent" in path:
            body["contents"] = [{"role": "user", "parts": [{"text": text}]}]
        else:
            content = [{"text": text}] if "converse" in path else text
            key = "input" if "responses" in path else "messages"
            body[key] = [{"role": "user", "content": content}]
        if stream and ending:
            path = re.sub(r"\w+$", ending, path)
        return self.request(path, body, f"x-retrylab-fault: {fault}\r\n" if fault else "")

    def exchange(self, request, allowed=(200, 429, 503)):
        self.kept.socket.sendall(request)
        status = self.kept.read_reply()
        assert status in allowed, f"{status} for {request[:300]}"
        self.statuses[status] += 1

    def call(self):
        self.exchange(self.prompt())

    def stream(self):
        self.exchange(self.prompt(stream=True))

    def other_api(self):
        embedding = {"model": "m", "input": ["a", "b"], "dimensions": 8}
        chat = {"model": "m", "messages": [{"role": "user", "content": str(self.random.random())}]}
        tool = {"type": "function", "function": {"name": "t", "parameters": SCHEMA}}
        shaped = {"type": "json_schema", "json_schema": {"name": "s", "schema": SCHEMA}}
        path, body, method = self.random.choice(
            [
                ("/v1/embeddings", embedding, "POST"),
                ("/v1/embeddings", {**embedding, "encoding_format": "base64"}, "POST"),
                ("/v1/moderations", {"input": "a"}, "POST"),
                ("/v1/messages/count_tokens", chat, "POST"),
                (CHAT_PATH, {**chat, "tools": [tool], "stream": True}, "POST"),
                (CHAT_PATH, {**chat, "response_format": shaped, "n": 2}, "POST"),
                (CHAT_PATH, gzip.compress(json.dumps(chat).encode()), "POST"),
                ("/v1/models", b"", "GET"),
                ("/orders/7", b"anything", "PUT"),
            ]
        )
        is_packed = path == CHAT_PATH and isinstance(body, bytes)
        header = "Content-Encoding: gzip\r\n" if is_packed else ""
        self.exchange(self.request(path, body, header, method))

    def status_fault(self):
        fault = self.random.choice(STATUS_FAULTS)
        least = 200 if fault == "502" else 400  # OpenRouter sends that one inside a 200
        self.exchange(self.prompt(fault=fault), range(least, 600))

    def bad_body(self):
        body = self.random.choice([b"{", b"[" * 2000, b'{"model": 1}', self.random.randbytes(99)])
        path = self.random.choice([*STREAMING_PATHS, "/nowhere", "/_retrylab/scenario"])
        self.exchange(self.request(path, body), (400, 404))

    def control(self):
        names = ["health", "stats", "metrics", "scenario", "script", "journal"]
        [name] = self.random.choices(names, [100, 100, 100, 100, 100, 1])
        script = ["ok", {"status": 429, "body": "slow", "retry_after": 1, "times": 2}]
        body, method = (script, "POST") if name == "script" else (b"", "GET")
        self.exchange(self.request(f"/_retrylab/{name}", body, method=method), [200])

    def reset(self):
        server = {**SETTINGS, "window": self.random.choice(["bucket", "sliding", "fixed"])}
        name = self.random.choice(["reset", "scenario"])
        self.exchange(self.request(f"/_retrylab/{name}", {"server": server}), [200])

    def broken_reply(self):
        connection = Connection(self.port)
        connection.socket.sendall(self.prompt(True, self.random.choice(BREAKING_FAULTS)))
        try:
            self.statuses[connection.read_reply()] += 1
        except ConnectionError:
            self.statuses["broken"] += 1
        connection.close(abruptly=True)

    def hang_up(self):
        stage = self.random.choice(["request", "unread", "hang", "stream_stall", "long_stream"])
        request = self.prompt(True, stage if stage in ("hang", "stream_stall") else "ok")
        if stage == "request":
            request = request[: self.random.randrange(len(request))]
        elif stage == "long_stream":
            request = request.replace(b"\r\n", b"\r\nx-retrylab-output-tokens: 999\r\n", 1)
            request = request.replace(b'"max_tokens": 16', b'"max_tokens":999')
        connection = Connection(self.port)
        connection.socket.sendall(request)
        if stage in ("stream_stall", "long_stream"):
            connection.read_line()
        connection.close(abruptly=self.random.random() < 0.7)

    def garbage(self):
        mangled = bytearray(self.request(CHAT_PATH, b"{}"))
        mangled[self.random.randrange(len(mangled))] = self.random.randrange(256)
        head = f"POST {CHAT_PATH} HTTP/1.1\r\nHost: localhost\r\n".encode()
        choices = [
            self.random.randbytes(300),
            mangled,
            head + b"Transfer-Encoding: chunked\r\n\r\n2\r\n{}\r\nzz\r\n",
            head + b"Content-Length: 99999999999\r\n\r\n",
            head + b"Content-Length: -1\r\n\r\n",
            head + b"x: " + b"y" * 20000 + b"\r\n\r\n",
        ]
        connection = Connection(self.port)
        connection.socket.sendall(self.random.choice(choices))
        connection.close(abruptly=self.random.random() < 0.5)
