"""A LangGraph agent with one tool. Prints what the tool was given, and the kinds of message.

With --bug, the whole agent is retried on any error, around the SDK's own retries.
"""

import json
import sys

from langchain_openai import ChatOpenAI
from langgraph.prebuilt import create_react_agent

calls = []


def add(a: int, b: int) -> int:
    """Adds two numbers."""
    calls.append([a, b])
    return a + b


agent = create_react_agent(ChatOpenAI(model="gpt-4o-mini"), [add])
if "--bug" in sys.argv:
    agent = agent.with_retry()
messages = agent.invoke({"messages": [("user", "Add two numbers.")]})["messages"]
print(json.dumps({"calls": calls, "messages": [[each.type, each.content] for each in messages]}))
