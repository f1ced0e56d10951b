"""The openai SDK with its default retries."""

import os

from openai import OpenAI


def ask():
    create = OpenAI().chat.completions.create
    request = {"model": "gpt-4o-mini", "messages": [{"role": "user", "content": "Say hello."}]}
    if os.environ.get("RETRYLAB_STREAM"):
        chunks = create(**request, stream=True)
        return "".join(choice.delta.content or "" for chunk in chunks for choice in chunk.choices)
    return create(**request).choices[0].message.content


if __name__ == "__main__":
    print(ask())
