"""google-genai with its retries switched on, at their default settings."""

import os

from google import genai

client = genai.Client(http_options={"retry_options": {"attempts": 5}})
request = {"model": "gemini-2.5-flash", "contents": "Say hello."}
if os.environ.get("RETRYLAB_STREAM"):
    print("".join(chunk.text or "" for chunk in client.models.generate_content_stream(**request)))
else:
    print(client.models.generate_content(**request).candidates[0].content.parts[0].text)
