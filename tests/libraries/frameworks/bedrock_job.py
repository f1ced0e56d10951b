"""Asks a model on Bedrock. With --bug, a loop retries every error, around boto3's own retries."""

import sys
import time

import boto3
from botocore.exceptions import ClientError

client = boto3.client("bedrock-runtime")
messages = [{"role": "user", "content": [{"text": "Say hello."}]}]
for retries_left in reversed(range(3 if "--bug" in sys.argv else 1)):
    try:
        reply = client.converse(modelId="amazon.nova-lite-v1:0", messages=messages)
        break
    except ClientError:
        if not retries_left:
            raise
        time.sleep(1)
print(reply["output"]["message"]["content"][0]["text"])
