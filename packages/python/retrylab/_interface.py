"""What the policy sees and answers, as in include/retrylab.h. Times are whole microseconds."""

from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum, IntEnum, auto
from typing import NamedTuple

SECOND_US = 1_000_000
MINUTE_US = 60 * SECOND_US


class Ending(IntEnum):
    COMPLETE = 0
    RESET = 1
    TIMED_OUT = 2
    STREAM_CUT = 3
    STREAM_ERROR = 4


class Code(IntEnum):
    NONE = 0
    REQUEST_LIMIT = 1
    TOKEN_LIMIT = 2
    SLOW_DOWN = 3
    QUOTA = 4
    TOO_LARGE = 5


class Action(IntEnum):
    SEND = 0
    WAIT = 1  # until `until_us`, or until another call's attempt ends
    STEP_ASIDE = 3  # out of the line until `until_us`, and then back to its old place
    GIVE_UP = 4


class Reason(IntEnum):
    MAX_ATTEMPTS = 0
    MAX_ELAPSED = 1
    NOT_RETRYABLE = 2
    HINT_TOO_LONG = 3
    REFUSED_LOCALLY = 5
    DEADLINE = 6


class ShouldRetry(IntEnum):
    UNSAID = 0
    YES = 1
    NO = 2


class Failure(Enum):
    LIMIT = auto()  # a 429 that waiting cures
    QUOTA = auto()
    TOO_LARGE = auto()
    OVERLOAD = auto()  # any other that waiting cures, where sending again repeats no output
    CONFLICT = auto()  # worth sending again, but no sign of load
    FINAL = auto()


PASSING = Failure.LIMIT, Failure.QUOTA, Failure.OVERLOAD, Failure.CONFLICT  # waiting may cure these


class Allowance(NamedTuple):
    """One limit's rate headers. `limit` is 0 when they were not sent."""

    limit: int = 0
    remaining: int = 0
    reset_us: int = 0


class Reply(NamedTuple):
    status: int = 0  # 0 when no status line arrived
    ending: Ending = Ending.COMPLETE
    code: Code = Code.NONE
    hint_us: int | None = None
    requests: Allowance = Allowance()
    tokens: Allowance = Allowance()  # the one that `Call.tokens` is held against
    has_output: bool = False
    used_tokens: int = 0  # what the call cost that allowance, by its `usage`; 0 if unknown
    should_retry: int = ShouldRetry.UNSAID  # from x-should-retry

    @property
    def failure(self) -> Failure | None:
        if self.ending == Ending.COMPLETE and 200 <= self.status < 300:
            return None
        if self.status == 429:
            lasting = {Code.QUOTA: Failure.QUOTA, Code.TOO_LARGE: Failure.TOO_LARGE}
            return lasting.get(self.code, Failure.LIMIT)
        if self.has_output:
            return Failure.FINAL
        if self.status < 300 or self.status == 408 or self.status >= 500:
            return Failure.OVERLOAD
        return Failure.CONFLICT if self.status == 409 else Failure.FINAL

    @property
    def is_retryable(self) -> bool:
        """Apart from `failure`, since a 429 or a 503 that must not be retried still shows load."""
        if self.failure == Failure.TOO_LARGE:
            return False
        if self.should_retry != ShouldRetry.UNSAID and self.status >= 300:
            return self.should_retry == ShouldRetry.YES
        return self.failure in PASSING


# Says nothing about the server: the caller left, or failed by itself.
ABANDONED = Reply(status=499)


@dataclass(eq=False)
class Call:
    tokens: int  # what the provider is sure to take on arrival
    random: Callable[[], float]  # in [0, 1)
    now_us: int = 0
    attempts: int = 0  # made so far
    queued_us: int = 0  # when this attempt joined the line
    sent_us: int = 0  # when it was admitted

    def uniform_us(self, least_us: int, most_us: int) -> int:
        return least_us + int(self.random() * (most_us - least_us))


class Step(NamedTuple):
    action: Action
    reason: Reason = Reason.MAX_ATTEMPTS  # of GIVE_UP
    until_us: int = 0  # of WAIT and STEP_ASIDE
    why: str = ""  # of a wait: a short plain phrase, for the log
