"""LiteLLM's completion with its default retries, on an OpenAI model."""

import os

os.environ["LITELLM_LOCAL_MODEL_COST_MAP"] = "True"  # or the import downloads a price list

from litellm import completion

request = {"model": "openai/gpt-4o-mini", "messages": [{"role": "user", "content": "Say hello."}]}
if os.environ.get("RETRYLAB_STREAM"):
    chunks = completion(**request, stream=True)
    print("".join(choice.delta.content or "" for chunk in chunks for choice in chunk.choices))
else:
    print(completion(**request).choices[0].message.content)
