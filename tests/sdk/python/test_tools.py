"""The SDKs' own helpers for structured output and tools."""

import datetime
import uuid
from decimal import Decimal
from typing import Literal

import openai
import pydantic
import pytest
from apis import CLIENTS, CONVERSATION
from pydantic import Field
from steering import configure

OPENAI, ANTHROPIC = CLIENTS["openai"], CLIENTS["anthropic"]
ASK = {**CONVERSATION, "max_tokens": 4000}
INPUT = {"model": "mock", "input": "hi"}


class Part(pydantic.BaseModel):
    kind: Literal["bolt", "nut"]
    parts: list["Part"]


class Order(pydantic.BaseModel):
    id: uuid.UUID
    placed: datetime.datetime
    note: str | None
    part: Part
    count: int = Field(ge=100, le=102)
    price: Decimal


class PricedOrder(Order):
    """Anthropic's SDK keeps patterns out of the schema that it sends."""

    code: str = Field(pattern=r"^[A-Z]{2}-\d{3}$")


@pytest.fixture(autouse=True)
def plain_server():
    configure(tool_rounds=1)


def test_chat_parse():
    chat = OPENAI.chat.completions
    with chat.stream(**ASK, response_format=PricedOrder) as stream:
        replies = [stream.get_final_completion(), chat.parse(**ASK, response_format=PricedOrder)]
    assert all(100 <= reply.choices[0].message.parsed.count < 103 for reply in replies)
    with pytest.raises(openai.LengthFinishReasonError):
        chat.parse(**{**ASK, "max_tokens": 5}, response_format=Order)


def test_responses_parse():
    ask = {**INPUT, "text_format": PricedOrder}
    with OPENAI.responses.stream(**ask) as stream:
        replies = [stream.get_final_response(), OPENAI.responses.parse(**ask)]
    assert all(isinstance(reply.output_parsed, PricedOrder) for reply in replies)


def test_messages_parse():
    ask = {**ASK, "output_format": Order}
    with ANTHROPIC.messages.stream(**ask) as stream:
        replies = [stream.get_final_message(), ANTHROPIC.messages.parse(**ask)]
    assert all(isinstance(reply.parsed_output, Order) for reply in replies)


def test_openai_tool_streams():
    tools = [openai.pydantic_function_tool(Order)]
    with OPENAI.chat.completions.stream(**ASK, tools=tools) as stream:
        (choice,) = stream.get_final_completion().choices
    assert choice.finish_reason == "tool_calls"
    assert isinstance(choice.message.tool_calls[0].function.parsed_arguments, Order)
    with OPENAI.responses.stream(**INPUT, tools=tools) as stream:
        assert isinstance(stream.get_final_response().output[0].parsed_arguments, Order)


def test_anthropic_tool_stream_and_its_result():
    tools = [{"name": "place", "input_schema": PricedOrder.model_json_schema()}]
    with ANTHROPIC.messages.stream(**ASK, tools=tools) as stream:
        (call,) = stream.get_final_message().content
    PricedOrder.model_validate(call.input)
    result = {"type": "tool_result", "tool_use_id": call.id, "content": "placed"}
    turns = [{"role": "assistant", "content": [call]}, {"role": "user", "content": [result]}]
    ask = {**ASK, "messages": ASK["messages"] + turns, "tools": tools}
    assert ANTHROPIC.messages.create(**ask).stop_reason == "end_turn"
    forced = ANTHROPIC.messages.create(**ask, tool_choice={"type": "tool", "name": "place"})
    assert forced.stop_reason == "tool_use"


def test_token_counting_and_moderations():
    messages = [{"role": "user", "content": "x" * 40}]
    assert ANTHROPIC.messages.count_tokens(model="m", messages=messages).input_tokens == 10
    assert OPENAI.responses.input_tokens.count(model="m", input=messages).input_tokens == 10
    reply = OPENAI.moderations.with_raw_response.create(input=["a", "b"])
    results = openai.types.ModerationCreateResponse.model_validate_json(reply.text).results
    assert [result.flagged for result in results] == [False, False]
