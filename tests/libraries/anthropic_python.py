"""The anthropic SDK with its default retries."""

import os

from anthropic import Anthropic

messages = Anthropic().messages
request = {
    "model": "claude-haiku-4-5",
    "max_tokens": 100,
    "messages": [{"role": "user", "content": "Say hello."}],
}
if os.environ.get("RETRYLAB_STREAM"):
    with messages.stream(**request) as stream:
        reply = stream.get_final_message()
else:
    reply = messages.create(**request)
print(reply.content[0].text)
