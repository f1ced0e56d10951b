import httpx
import openai
import pytest


def ask(base_url: str, question: str) -> str | None:
    """Stands for your own code."""
    with openai.OpenAI(base_url=base_url, api_key="dummy") as client:
        reply = client.chat.completions.create(
            model="mock", messages=[{"role": "user", "content": question}]
        )
    return reply.choices[0].message.content


def test_waits_as_long_as_it_is_told(url: str) -> None:
    script = [{"kind": "429", "retry_after": "1s"}, "503"]
    httpx.post(f"{url}/_retrylab/script", json=script).raise_for_status()

    assert ask(f"{url}/v1", "Hello?")

    journal = httpx.get(f"{url}/_retrylab/journal").json()["entries"]
    assert [entry["status"] for entry in journal] == [429, 503, 200]
    assert not any(entry["early"] for entry in journal)


def test_does_not_retry_a_bad_key(url: str) -> None:
    httpx.post(f"{url}/_retrylab/script", json=["401"]).raise_for_status()

    with pytest.raises(openai.AuthenticationError):
        ask(f"{url}/v1", "Hello?")

    assert httpx.get(f"{url}/_retrylab/stats").json()["requests"] == 1
