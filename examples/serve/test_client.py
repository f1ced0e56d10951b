import openai
import pytest

from retrylab.testing import Mock


def ask(question: str) -> str | None:
    """Stands for your own code."""
    with openai.OpenAI() as client:
        reply = client.chat.completions.create(
            model="mock", messages=[{"role": "user", "content": question}]
        )
    return reply.choices[0].message.content


def test_waits_as_long_as_it_is_told(retrylab_mock: Mock) -> None:
    retrylab_mock.script({"kind": "429", "retry_after": "1s"}, "503")

    assert ask("Hello?")

    journal = retrylab_mock.journal()
    assert [entry["status"] for entry in journal] == [429, 503, 200]
    assert journal[1]["time_s"] - journal[0]["time_s"] > 0.95


def test_does_not_retry_a_bad_key(retrylab_mock: Mock) -> None:
    retrylab_mock.script("401")

    with pytest.raises(openai.AuthenticationError):
        ask("Hello?")

    assert retrylab_mock.stats()["requests"] == 1
