"""boto3's Bedrock client with its default retries."""

import os

import boto3

client = boto3.client("bedrock-runtime")
request = {
    "modelId": "amazon.nova-lite-v1:0",
    "messages": [{"role": "user", "content": [{"text": "Say hello."}]}],
}
if os.environ.get("RETRYLAB_STREAM"):
    events = client.converse_stream(**request)["stream"]
    blocks = [event["contentBlockDelta"] for event in events if "contentBlockDelta" in event]
    print("".join(block["delta"]["text"] for block in blocks))
else:
    print(client.converse(**request)["output"]["message"]["content"][0]["text"])
