"""Requests a second of `serve` against one nginx worker with limit_req, in alternating rounds."""

import json

from harness import CHAT_PATH, nginx, report_rounds, require, serve, sized, wrk

CONNECTIONS = 64
ROUNDS = sized(7, 1)
ROUND_S = 1
LEAST_RATIO = 0.85
GOAL_RATIO = 1.0
UNREACHED_RPM = 100_000_000
TIGHT_PATH = "/tight"

NGINX_ZONES = f"""
    limit_req_zone $http_authorization zone=wide:1m rate={UNREACHED_RPM}r/m;
    limit_req_zone $http_authorization zone=tight:1m rate=1r/m;
    limit_req_status 429;
"""


def nginx_locations(headers, body):
    """Gives the same reply as `serve` did.

    `return` runs before limit_req, so it is reached by way of `deny`, which runs after it and,
    unlike try_files, costs no system call.
    """
    own_headers = "".join(
        f"add_header {name} '{value}';" for name, value in headers.items() if name.startswith("x-")
    )
    return f"""
        deny all;
        error_page 403 = @reply;
        location = {CHAT_PATH} {{ limit_req zone=wide burst=1000000 nodelay; }}
        location = {TIGHT_PATH} {{ limit_req zone=tight; }}
        location @reply {{ default_type application/json; {own_headers} return 200 '{body}'; }}
    """


def compare(mock, rival):
    rounds = [[wrk(each, CONNECTIONS, ROUND_S) for each in (mock, rival)] for _ in range(ROUNDS)]
    print(f"serve against nginx: {CONNECTIONS} connections, medians of {ROUNDS} rounds")
    report_rounds(("serve", "nginx"), rounds, LEAST_RATIO, GOAL_RATIO)


def main():
    with serve(rpm=UNREACHED_RPM, latency=0) as mock:
        _, headers, body = mock.chat()
        with nginx(nginx_locations(headers, body), NGINX_ZONES) as rival:
            status, _, rival_body = rival.chat()
            require((status, rival_body) == (200, body), "nginx gave a different reply")
            statuses = [rival.chat(TIGHT_PATH)[0] for _ in range(2)]
            require(statuses == [200, 429], f"limit_req is not in force: {statuses}")
            compare(mock, rival)
        replies = json.loads(mock.request("GET", "/_retrylab/stats")[2])["replies"]
        require(list(replies) == ["ok"], f"serve refused some requests: {replies}")


if __name__ == "__main__":
    main()
