"""tenacity with the settings in OpenAI's rate-limit guide, around a default openai client."""

from openai_python import ask
from tenacity import Retrying, stop_after_attempt, wait_random_exponential

retrying = Retrying(wait=wait_random_exponential(min=1, max=60), stop=stop_after_attempt(6))
print(retrying(ask))
