"""retrylab's `adaptive` policy, for the official OpenAI and Anthropic SDKs.

client = openai.OpenAI(http_client=retrylab.http_client(openai))
"""

from ._clients import async_http_client, http_client
from ._pool import Adaptive, stats
from ._ticket import NotSentError

__all__ = ["Adaptive", "NotSentError", "async_http_client", "http_client", "stats"]
