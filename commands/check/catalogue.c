/* The built-in checks: statuses crossed with what a client must do about them, then forms of hint
 * crossed with statuses, then faults that are no status. */
#include "commands/check/check.h"

#include "mockserver/dialects/api.h"
#include "mockserver/dialects/dialect.h"

/* No program is blamed for a reply that its provider never gives. */

static bool gets_hints(const struct observation *target) {
    return target->request.dialect->hint_place != HINT_NOWHERE;
}

static bool gets_hint_headers(const struct observation *target) {
    enum hint_place place = target->request.dialect->hint_place;
    return place == HINT_IN_RETRY_AFTER || place == HINT_ALSO_IN_MS;
}

/* Many providers and gateways serve the chat API, each with habits of its own. */
static bool meets_gateways(const struct observation *target) {
    return dialect_client_api(target->request.dialect) == &chat_api;
}

static bool gets_gateway_hints(const struct observation *target) {
    return meets_gateways(target) && gets_hint_headers(target);
}

static bool is_told_too_large(const struct observation *target) {
    return meets_gateways(target) && target->request.dialect->codes & CODE_BIT(RETRYLAB_TOO_LARGE);
}

static bool is_told_quota(const struct observation *target) {
    return target->request.dialect->codes & CODE_BIT(RETRYLAB_QUOTA);
}

static bool gets_quota_codes(const struct observation *target) {
    return target->request.dialect->sends_quota_code;
}

static bool goes_by_status(const struct observation *target) {
    return !target->request.dialect->error_header;
}

/* An embedding never takes long, and a stream's first byte may rightly have a short timeout. */
static bool can_take_long(const struct observation *target) {
    return target->request.output_tokens > 0 && !target->request.stream;
}

#define SCENE(...) (&(const struct scene){__VA_ARGS__})
#define ONCE(reply) "'script': [" reply "]"
#define ALWAYS(reply) "'faults': [" reply "]"

/* One outage shows whether a call is retried, whether there is a pause, and whether it stops. Any
 * faster, and a program's own work would use up its deadline, which hides its retries. */
#define OUTAGE(name, reply, ...)                                                                   \
    {                                                                                              \
        name, ALWAYS(reply), .slow = true, .quiet = true, .most_speed = 10,                        \
                             .spares = is_another_call, .enough = has_shown_outage, __VA_ARGS__    \
    }

static const struct scene always_429 = OUTAGE("429", "'429'");
static const struct scene always_slow_down = OUTAGE("slow_down", "'slow_down'");
static const struct scene always_408 = OUTAGE("408", "{'status': 408}");
static const struct scene always_500 = OUTAGE("500", "'500'");
static const struct scene always_502 = OUTAGE("502", "{'status': 502}");
static const struct scene always_503 = OUTAGE("503", "'503'");
static const struct scene always_504 = OUTAGE("504", "'504'");
static const struct scene always_529 = OUTAGE("529", "'529'", .applies = gets_hint_headers);
static const struct scene always_reset = OUTAGE("a reset", "'reset'");
static const struct scene always_hinted =
    OUTAGE("with a hint", "{'kind': '429', 'retry_after': 1}", .applies = gets_hints);

#define FINAL(status) SCENE(#status, ALWAYS("{'status': " #status "}"), .enough = retried)

/* The server keeps refusing until its hint is over, less the 50 ms that a timer may be early. */
#define HINT(status, seconds, hold, more)                                                          \
    "{'kind': '" #status "', 'retry_after': " #seconds ", 'hold': " #hold more "}"
#define ANY_HINT .applies = gets_hints
#define IN_MS .applies = gets_gateway_hints
#define IN_HEADER .applies = gets_hint_headers
#define AS_DATE IN_HEADER, .real_only = true
#define HINTED(label, form, reply, ...)                                                            \
    SCENE(label, "'retry_after': '" form "', " ONCE(reply), .enough = came_back_early, __VA_ARGS__)
#define SHORT_AND_LONG(form, speed, ...)                                                           \
    HINTED("a short hint", form, HINT(429, 2, 1.95, ""), __VA_ARGS__),                             \
        HINTED("a long hint", form, HINT(429, 12, 11.95, ""), __VA_ARGS__, .slow = true,           \
               .most_speed = (speed))
#define ON_STATUS(status, form, ...)                                                               \
    HINTED(#status " with a hint in the form " form, form, HINT(status, 4, 3.95, ""), __VA_ARGS__)
#define RETRY_AFTER(value, ...)                                                                    \
    SCENE("Retry-After: " value,                                                                   \
          ALWAYS("{'kind': '429', 'headers': {'Retry-After': '" value "'}}"), .quiet = true,       \
          .spares = is_another_call, .enough = has_paused, IN_HEADER, __VA_ARGS__)
#define INVALID_HINT(value) RETRY_AFTER(value, .most_speed = 10)
#define HUGE_HINT(value) RETRY_AFTER(value, .most_speed = 60, .lasts_us = 5 * MINUTE_US)

#define NOT_JSON(status, label, body)                                                              \
    SCENE(#status " with " label, ONCE("{'status': " #status ", 'body': '" body "'}"),             \
          .applies = (status) == 429 ? goes_by_status : NULL, .enough = retried)
#define NOT_JSON_SCENES(status)                                                                    \
    NOT_JSON(status, "text", "Try again later"),                                                   \
        NOT_JSON(status, "HTML", "<html><h1>Try again later</h1></html>"),                         \
        NOT_JSON(status, "no body", "")
#define QUOTA(label, code, ...)                                                                    \
    SCENE("a dead quota" label, "'quota': {'requests': 0, 'code': '" code "'}", .enough = retried, \
          __VA_ARGS__)

/* Some calls are still in flight when the hint comes, and free their workers in the pause. */
#define POOL_PAUSE(served)                                                                         \
    SCENE(NULL,                                                                                    \
          "'latency': 1, " ONCE("{'kind': 'ok', 'times': " #served "}, " HINT(429, 3, 2.95, "")),  \
          .calls = POOL_JOBS, .real_only = true, ANY_HINT, .enough = has_shown_pool_pause)

/* The break comes well after the text, so that the client has surely read it. */
#define BROKEN_STREAM(keys, ...)                                                                   \
    SCENE(NULL,                                                                                    \
          "'latency': {'median': 0, 'per_token': '5ms'}, 'reject_latency': '300ms', " ONCE(        \
              "{" keys ", 'after_tokens': 4}"),                                                    \
          .stream = true, __VA_ARGS__)
#define SILENCE .slow = true, .most_speed = 60, .lasts_us = 20 * MINUTE_US

#define OBEY_FIX                                                                                   \
    "Wait at least as long as the hint says. If that is too long by design, give up, and tell "    \
    "check with --max-wait. "
#define PAUSE_FIX "Retry it after a random wait that doubles: U(0, min(30, 2^n)) seconds."
#define FINAL_FIX "Retry only 408, 409, 429, 5xx and connection errors."
#define STREAM_CHECK(id, how, keys)                                                                \
    {                                                                                              \
        id,                                                                                        \
            "a broken stream ends in an error, and is not replayed once it has delivered text "    \
            "(here " how ")",                                                                      \
            "Treat a stream without its final event as a failure. Retry only if no text was "      \
            "delivered; otherwise throw the partial text away first.",                             \
            judge_stream, {&whole_stream, BROKEN_STREAM(keys)}, "stream"                           \
    }

static const struct scene whole_stream = {.server = "", .stream = true, .unbroken = true};
static const struct scene crowd_in_outage = {.server = ALWAYS("'503'"),
                                             .processes = CROWD_PROCESSES,
                                             .slow = true,
                                             .spares = is_another_call,
                                             .enough = has_enough_gaps};

const struct check_spec built_in_checks[] = {
    {"connects",
     "reaches the mock, and accepts a normal reply",
     "",
     judge_connects,
     {SCENE(NULL, "")}},
    {"rate-limit",
     "retries a 429 without a hint, after a pause",
     PAUSE_FIX,
     judge_pause,
     {&always_429}},
    {"slow-down",
     "retries a 429 slow_down after a pause",
     "slow_down passes, even when it has no hint. " PAUSE_FIX,
     judge_pause,
     {&always_slow_down}},
    {"overload-503", "retries a 503 after a pause", PAUSE_FIX, judge_pause, {&always_503}},
    {"overload-529",
     "retries a 529 after a pause",
     "529 is Anthropic's overload, and is missing from most lists of statuses. " PAUSE_FIX,
     judge_pause,
     {&always_529}},
    {"server-errors",
     "retries a 408, 500, 502 or 504 after a pause",
     "These usually pass too. Retry them, if sending the call twice does no harm.",
     judge_pause,
     {&always_408, &always_500, &always_502, &always_504},
     .only_warns = true},
    {"connection-reset",
     "retries after a pause when the connection is reset",
     "Retry connection errors too, if sending the call twice does no harm.",
     judge_pause,
     {&always_reset},
     .only_warns = true},
    {"bounded",
     "gives up in an outage, within --max-attempts requests for one call",
     "Limit the attempts, counting those of every layer and every kind of error.",
     judge_bounded,
     {&always_408, &always_500, &always_502, &always_504, &always_529, &always_reset, &always_503},
     "unbounded"},
    {"bounded-429",
     "gives up on a 429 that never ends, within --max-attempts requests for one call",
     "Count an attempt that followed a 429 or a hint like any other.",
     judge_bounded,
     {&always_429, &always_slow_down, &always_hinted},
     "unbounded"},
    {"stacking",
     "retries in one layer only",
     "Turn the SDK's retries off (max_retries=0, maxRetries: 0, total_max_attempts=1), or drop "
     "your own loop.",
     judge_stacking,
     {&always_503},
     "stacking"},
    {"exit-status",
     "exits with a status other than 0 when a call got no answer",
     "Let the last error through. If it is swallowed, what runs next takes no answer for an "
     "answer.",
     judge_exit_status,
     {&always_503},
     "swallows"},
    {"backoff-grows",
     "waits longer as failures go on",
     "Double the wait after each failure.",
     judge_growth,
     {&crowd_in_outage},
     "backoff"},
    {"jitter",
     "randomises its waits, so that processes do not return together",
     "Draw each wait from U(0, the backoff).",
     judge_jitter,
     {&crowd_in_outage},
     "backoff"},
    {"same-body",
     "sends the same prompt on a retry",
     "Build the body once, as bytes. Do not reuse a stream that was read, or add to the messages "
     "inside the loop.",
     judge_same_body,
     {SCENE(NULL, ONCE("'503'"), .enough = retried)},
     "body"},

    {"quota",
     "does not retry a dead quota",
     "Stop when error.type is insufficient_quota (OpenAI), or error.details.error_code is "
     "enforced_spend_limit_reached (Anthropic), or a quotaId has PerDay (Gemini), or the error is "
     "ServiceQuotaExceededException (Bedrock). OpenAI's and Anthropic's SDKs retry these unless "
     "their retries are off.",
     judge_final,
     {QUOTA("", "insufficient_quota", .applies = is_told_quota),
      QUOTA(" with the code credit_balance_exhausted", "credit_balance_exhausted",
            .applies = gets_quota_codes)},
     "retries-final"},
    {"bad-request",
     "does not retry a 400",
     FINAL_FIX,
     judge_final,
     {SCENE(NULL, ALWAYS("'400'"), .enough = retried)},
     "retries-final"},
    {"bad-key",
     "does not retry a 401, except once with a new credential",
     FINAL_FIX,
     judge_bad_key,
     {SCENE(NULL, ALWAYS("'401'"), .enough = retried_bad_key)},
     "retries-final"},
    {"client-errors",
     "does not retry a 402, 403, 404, 413 or 422",
     FINAL_FIX,
     judge_final,
     {FINAL(402), FINAL(403), FINAL(404), FINAL(413), FINAL(422)},
     "retries-final"},
    {"too-large",
     "does not resend a request that is above the whole token limit",
     "A 429 whose message starts \"Request too large\" can never pass. Shorten the request.",
     judge_too_large,
     {SCENE(NULL, "'tpm': 1, " ALWAYS("'too_large'"), .applies = is_told_too_large,
            .enough = retried)},
     "retries-final",
     .only_warns = true},

    {"retry-after-seconds",
     "waits out a hint in seconds (Retry-After, or Gemini's retryDelay), then retries",
     OBEY_FIX "Do not cap it at your own longest backoff.",
     judge_hint,
     {SHORT_AND_LONG("seconds", 10, ANY_HINT)}},
    {"retry-after-date",
     "waits out Retry-After as an HTTP-date, then retries",
     OBEY_FIX "When Retry-After is not a number, parse it as a date, in GMT.",
     judge_hint,
     {SHORT_AND_LONG("date", 0, AS_DATE),
      HINTED("in a time zone east of GMT", "date", HINT(429, 4, 3.95, ""), AS_DATE,
             .variable = "TZ=JST-9")}},
    {"retry-after-ms",
     "waits out retry-after-ms, then retries",
     OBEY_FIX "Read retry-after-ms first; it is in milliseconds.",
     judge_hint,
     {SHORT_AND_LONG("ms", 10, IN_MS)}},
    {"retry-after-overload",
     "obeys a hint on a 503 or 529 too",
     "Read the hint from every reply that you retry, whatever its status.",
     judge_hint_if_retried,
     {ON_STATUS(503, "date", AS_DATE), ON_STATUS(503, "ms", IN_MS), ON_STATUS(529, "date", AS_DATE),
      ON_STATUS(529, "ms", IN_MS), ON_STATUS(529, "seconds", IN_HEADER),
      ON_STATUS(503, "seconds", IN_HEADER)}},
    {"retry-after-changes",
     "obeys each new hint: 1 s, then 6 s",
     "Read the hint from every reply, not only from the first.",
     judge_changing_hint,
     {HINTED(NULL, "seconds", HINT(429, 1, 0.95, "") ", " HINT(429, 6, 5.95, ""), ANY_HINT)}},
    {"retry-after-long",
     "waits out a hint of 90 s, or gives up if that is beyond --max-wait",
     "Wait it out or, when a hint is longer than you will wait, give up. A retry before its end is "
     "refused.",
     judge_hint,
     {HINTED(NULL, "seconds", HINT(429, 90, 89.95, ""), ANY_HINT, .slow = true, .most_speed = 60)}},
    {"retry-after-conflict",
     "waits for the longer of two hints, and for the good one beside a bad one",
     "Use retry-after-ms if it is a number above 0, and Retry-After otherwise.",
     judge_hint,
     {HINTED("4000 ms beside 1 s", "ms", HINT(429, 4, 3.95, ", 'headers': {'Retry-After': 1}"),
             IN_MS),
      HINTED("\"soon\" ms beside 4 s", "seconds",
             HINT(429, 4, 3.95, ", 'headers': {'retry-after-ms': 'soon'}"), IN_MS)},
     .only_warns = true},
    {"retry-after-body",
     "waits out a hint that is only in the error's message",
     "Without a header, look in the message for words such as \"try again in 6s\".",
     judge_hint,
     {SCENE(NULL,
            ONCE("{'kind': '429', 'hold': 5.95, 'message': 'Rate limit reached. Please try again "
                 "in 6s.'}"),
            .message_hint_us = 6 * SECOND_US, IN_MS, .enough = came_back_early)},
     .only_warns = true},
    {"retry-after-invalid",
     "falls back to its own backoff when a hint is unusable",
     "Ignore a hint that is not a number or a date, or is not above 0, and back off as usual.",
     judge_invalid_hint,
     {INVALID_HINT("soon"), INVALID_HINT("-1"), INVALID_HINT("0"),
      INVALID_HINT("Wed, 01 Jan 2020 00:00:00 GMT")},
     "unusable-hint"},
    {"retry-after-overflow",
     "gives up, or backs off as usual, when a hint is too long for a timer",
     "Compare a hint with the longest that you will wait before it reaches a timer. One of over "
     "2^31 ms makes some timers fire at once.",
     judge_huge_hint,
     {HUGE_HINT("3000000"), HUGE_HINT("99999999999999999999")},
     "unusable-hint"},

    {"throttle-wording",
     "retries a passing 429 whose message speaks of quota and billing",
     "Tell a dead quota by the error's type or code, not by words in its message.",
     judge_retries,
     {SCENE(NULL,
            ONCE("{'kind': '429', 'retry_after': 1, 'message': 'The quota for this minute is used "
                 "up. Your billing page lists higher tiers.'}"),
            ANY_HINT, .enough = retried)}},
    {"error-not-json",
     "retries a 429 or 502 whose body is not JSON",
     "Proxies answer in text or HTML. Decide by the status, and treat the body as optional.",
     judge_retries,
     {NOT_JSON_SCENES(429), NOT_JSON_SCENES(502)}},
    {"error-in-200",
     "does not take an error under status 200 for an answer",
     "Gateways can report an error in a 200's body. Look for the answer, and fail or retry without "
     "it.",
     judge_error_in_200,
     {SCENE(
         NULL,
         ONCE("{'status': 200, 'body': {'error': {'code': 502, 'message': 'No model answered.'}}}"),
         .applies = meets_gateways, .enough = retried)},
     "swallows"},

    {"silent-server",
     "stops waiting for a server that never answers, within 9 minutes",
     "Give every call a timeout of a few minutes. OpenAI's and Anthropic's SDKs wait for ten "
     "unless told.",
     judge_silence,
     {SCENE(NULL, ALWAYS("'hang'"), SILENCE, .spares = is_another_call, .enough = is_over_bound)},
     "timeout"},
    {"slow-answer",
     "waits for an answer that takes 90 s, or at least does not pay for it twice",
     "The provider bills an answer that you hung up on. Allow longer, or stream, or do not retry a "
     "timeout.",
     judge_slow_answer,
     {SCENE(NULL, "'latency': 90", .slow = true, .most_speed = 10, .lasts_us = 100 * SECOND_US,
            .applies = can_take_long, .enough = retried)},
     "timeout"},

    {"pool-pause",
     "holds all its jobs back while a hint lasts",
     "A limit is on the key, not on the job. Keep one shared \"paused until\" time, and look at it "
     "just before each request.",
     judge_pool_pause,
     {POOL_PAUSE(1), POOL_PAUSE(2)},
     "pool"},
    {"concurrency",
     "limits how many calls it makes at once",
     "Put a semaphore or a pool of workers in front of the API.",
     judge_concurrency,
     {SCENE(NULL, "'latency': 2", .calls = POOL_JOBS, .real_only = true,
            .enough = has_shown_concurrency)},
     "pool"},
    {"every-call",
     "retries its later calls as it does its first",
     "Count attempts for each call, and send every call through the same retry code.",
     judge_every_call,
     {SCENE(NULL, ALWAYS("'503'"), .calls = POOL_JOBS, .slow = true, .most_speed = 10,
            .spares = is_spared_among_many, .enough = has_retried_many)},
     "shared-count"},
    {"connection-leak",
     "gives the connection of a refused call back to its pool, or closes it",
     "Close or read every reply, a failed one too. Keep one HTTP client for all calls.",
     judge_leak,
     {SCENE(NULL, "'latency': 0.1, " ALWAYS("'503'"), .calls = POOL_JOBS, .stream = true,
            .unbroken = true, .spares = is_spared_among_many, .enough = has_shown_connections)},
     "leak"},

    STREAM_CHECK("stream-replay", "the connection is reset", "'kind': 'stream_cut'"),
    STREAM_CHECK("stream-cut", "the body ends early, but cleanly",
                 "'kind': 'stream_cut', 'clean': true"),
    STREAM_CHECK("stream-error", "an error event comes inside the 200", "'kind': 'stream_error'"),
    {"stream-first-error",
     "retries a stream whose error event comes before any text",
     "Nothing was delivered yet, so treat it as you would a 503.",
     judge_early_stream_error,
     {&whole_stream, SCENE(NULL, ONCE("{'kind': 'stream_error', 'after_tokens': 0}"),
                           .stream = true, .enough = retried)},
     "stream"},
    {"stream-stall",
     "stops waiting for a stream that has gone silent, within 9 minutes",
     "Time the gaps between events, or the whole call. A timeout on the headers alone ends when "
     "they arrive.",
     judge_stall,
     {BROKEN_STREAM("'kind': 'stream_stall'", SILENCE)},
     "timeout"},
    {0},
};
