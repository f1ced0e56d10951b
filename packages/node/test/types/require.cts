// The same from CommonJS, where these imports become `require`.
import Anthropic from "@anthropic-ai/sdk";
import OpenAI from "openai";
import { Adaptive, type PoolStats, adaptive, stats } from "retrylab";
import { type Mock, startMock } from "retrylab/testing";

new OpenAI(adaptive({ pool: new Adaptive() }));
new Anthropic({ ...adaptive({ maxAttempts: 3 }), timeout: 5000 });
stats() satisfies PoolStats[];
startMock() satisfies Promise<Mock>;

// @ts-expect-error: not a number
adaptive({ priority: "high" });
