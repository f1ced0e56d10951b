"""Translates some words, and skips those that checkpoint.json already has.

With --bug, a word that fails is saved as done, with no answer.
"""

import json
import sys
from pathlib import Path

import openai

CHECKPOINT = Path("checkpoint.json")

client = openai.OpenAI()
done = json.loads(CHECKPOINT.read_text()) if CHECKPOINT.exists() else {}
for word in ["one", "two", "three"]:
    if word in done:
        continue
    messages = [{"role": "user", "content": f"Translate {word} into French."}]
    try:
        reply = client.chat.completions.create(model="gpt-4o-mini", messages=messages)
        done[word] = reply.choices[0].message.content
    except openai.APIError:
        if "--bug" not in sys.argv:
            raise
        done[word] = None
    CHECKPOINT.write_text(json.dumps(done))
