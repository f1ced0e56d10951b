"""Each API as its SDK calls it."""

import anthropic
import openai
import pytest
from openai.types.chat import ChatCompletion, ChatCompletionChunk
from openai.types.responses import Response, ResponseStreamEvent
from steering import URL

TEXT = 'Grüße, 世界! 🦀 "quoted"\n\\ and e\u0301.'
CONVERSATION = {"model": "mock", "max_tokens": 64, "messages": [{"role": "user", "content": TEXT}]}

CLIENTS = {
    "openai": openai.OpenAI(api_key="dummy", base_url=f"{URL}/v1"),
    "azure": openai.AzureOpenAI(api_key="dummy", azure_endpoint=URL, api_version="2024-10-21"),
    "anthropic": anthropic.Anthropic(api_key="dummy", base_url=URL),
}


class Api:
    def client(self, **options):
        return CLIENTS[self.dialect].with_options(**{"max_retries": 0, "timeout": 10, **options})

    def call(self, client=None, **extra):
        return self.resource(client or self.client()).create(**self.body, **extra)

    def read_stream(self, events, **options):
        """Events go into `events` as they come, so that they outlive an exception."""
        with self.call(self.client(**options), stream=True) as stream:
            for event in stream:
                events.append(event)

    def text_of(self, events):
        return "".join(self.piece(event) or "" for event in events)

    def usage(self, reply):
        return reply.usage.input_tokens, reply.usage.output_tokens


class Chat(Api):
    sdk, dialect, body = openai, "openai", CONVERSATION
    reply_type, event_type = ChatCompletion, ChatCompletionChunk
    whole, truncated = "stop", "length"

    def resource(self, client):
        return client.chat.completions

    def text(self, reply):
        return reply.choices[0].message.content

    def usage(self, reply):
        return reply.usage.prompt_tokens, reply.usage.completion_tokens

    def ending(self, reply):
        return reply.choices[0].finish_reason

    def piece(self, chunk):
        return chunk.choices[0].delta.content

    def is_last(self, chunk):
        return chunk.choices[0].finish_reason == "stop"

    def accumulate(self):
        chat = self.resource(self.client())
        with chat.stream(**self.body, stream_options={"include_usage": True}) as stream:
            return stream.get_final_completion()


class AzureChat(Chat):
    dialect = "azure"


class Responses(Api):
    sdk, dialect, body = openai, "openai", {"model": "mock", "max_output_tokens": 64, "input": TEXT}
    reply_type, event_type = Response, ResponseStreamEvent
    whole, truncated = "completed", "incomplete"

    def resource(self, client):
        return client.responses

    def text(self, reply):
        return reply.output_text

    def ending(self, reply):
        return reply.status

    def piece(self, event):
        return event.type == "response.output_text.delta" and event.delta

    def is_last(self, event):
        return event.type == "response.completed"

    def accumulate(self):
        with self.client().responses.stream(**self.body) as stream:
            return stream.get_final_response()


class Messages(Api):
    sdk, dialect, body = anthropic, "anthropic", CONVERSATION
    reply_type, event_type = anthropic.types.Message, anthropic.types.RawMessageStreamEvent
    whole, truncated = "end_turn", "max_tokens"

    def resource(self, client):
        return client.messages

    def text(self, reply):
        return reply.content[0].text

    def ending(self, reply):
        return reply.stop_reason

    def piece(self, event):
        return event.type == "content_block_delta" and event.delta.text

    def is_last(self, event):
        return event.type == "message_stop"

    def accumulate(self):
        with self.client().messages.stream(**self.body) as stream:
            return stream.get_final_message()


def for_apis(*kinds):
    return pytest.mark.parametrize(
        "api", [pytest.param(each(), id=each.__name__) for each in kinds]
    )


every_text_api = for_apis(Chat, AzureChat, Responses, Messages)
