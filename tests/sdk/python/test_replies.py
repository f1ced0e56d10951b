import math
from functools import cache

import anthropic
import openai
import pytest
from apis import CLIENTS, TEXT, every_text_api
from pydantic import TypeAdapter
from steering import configure

TOKENS = math.ceil(len(TEXT) / 4)
adapter_for = cache(TypeAdapter)


def validate(sdk_type, json_text):
    """The SDKs build their replies without checking them, so this does."""
    return adapter_for(sdk_type).validate_json(json_text, strict=True)


@every_text_api
@pytest.mark.parametrize("way", ["call", "accumulate"])
def test_a_whole_reply(api, way):
    configure(reply_text=TEXT)
    reply = getattr(api, way)()
    assert (api.text(reply), api.ending(reply), reply.model) == (TEXT, api.whole, "mock")
    assert api.usage(reply) == (TOKENS, TOKENS)


@every_text_api
@pytest.mark.parametrize("characters", [64 * 4, 64 * 4 + 1])
def test_bodies_and_events_have_the_sdks_types_up_to_the_token_limit_and_past_it(api, characters):
    configure(reply_text="🦀" * characters)
    reply = validate(api.reply_type, api.call(api.client().with_raw_response).http_response.text)
    assert api.text(reply) == "🦀" * 64 * 4
    assert api.ending(reply) == (api.whole if characters == 64 * 4 else api.truncated)
    with api.call(api.client().with_streaming_response, stream=True) as stream:
        data = [line[6:] for line in stream.iter_lines() if line.startswith("data: ")]
    typed = [item for item in data if item not in ("[DONE]", '{"type":"ping"}')]
    assert api.text_of(validate(api.event_type, item) for item in typed) == api.text(reply)


@every_text_api
def test_a_stream_has_one_piece_for_each_token(api):
    configure(reply_text=TEXT, latency={"median": "1ms", "per_token": "1ms"})
    api.read_stream(events := [])
    assert api.text_of(events) == TEXT
    assert len(list(filter(api.piece, events))) == TOKENS
    assert api.is_last(events[-1])


@pytest.mark.parametrize("dialect", ["openai", "azure"])
@pytest.mark.parametrize("dimensions", [openai.omit, 1, 2, 3])
def test_base64_and_float_embeddings_agree(dialect, dimensions):
    configure()
    embeddings = CLIENTS[dialect].embeddings
    body = {"model": "mock", "input": [TEXT, "b"], "dimensions": dimensions}
    decoded = embeddings.create(**body).data
    raw = embeddings.with_raw_response.create(**body, encoding_format="float")
    floats = validate(openai.types.CreateEmbeddingResponse, raw.text).data
    assert [item.index for item in decoded] == [0, 1]
    for item, twin in zip(decoded, floats, strict=True):
        assert len(item.embedding) == (dimensions or 1536)
        assert math.hypot(*item.embedding) == pytest.approx(1)
        assert item.embedding == pytest.approx(twin.embedding)


@pytest.mark.parametrize("dialect", CLIENTS)
def test_the_model_list(dialect):
    configure(models=[{"name": "large", "rpm": 1}])
    models = CLIENTS[dialect].models
    assert [model.id for model in models.list()] == ["mock", "large"]
    sdk_type = anthropic.types.ModelInfo if dialect == "anthropic" else openai.types.Model
    raw = models.with_raw_response.retrieve("large").http_response
    assert validate(sdk_type, raw.text).id == "large"
