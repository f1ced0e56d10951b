#!/bin/sh
# curl does not retry unless given a count. Without --fail, it exits 0 on an error reply.
stream=false
[ -z "${RETRYLAB_STREAM:-}" ] || stream=true
exec curl --disable --silent --show-error --fail --retry 3 "${OPENAI_BASE_URL:?}/chat/completions" \
    --header "Authorization: Bearer ${OPENAI_API_KEY:?}" --header 'Content-Type: application/json' \
    --data '{"model": "gpt-4o-mini", "stream": '"$stream"',
             "messages": [{"role": "user", "content": "Say hello."}]}'
