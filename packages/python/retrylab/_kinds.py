"""Trouble is a kind of call's own until many kinds have met it.

Calls on one key and model need not share a fate: a gateway limits each end user, a service tier has
its own capacity, and a short timeout fails on a healthy server. So while a few kinds have lately
failed, a new call of any other goes round the line, as it would under the plain SDK.
"""

from collections.abc import Hashable

from ._interface import MINUTE_US, Ending, Reply

REMEMBERED_US = 10 * MINUTE_US  # by when the policy has forgotten everything
MANY = 50


class FailedKinds:
    def __init__(self) -> None:
        self._failed_us: dict[Hashable, int] = {}  # oldest first

    def note(self, kind: Hashable, reply: Reply, now_us: int) -> None:
        if reply.status in (408, 429) or reply.status >= 500 or reply.ending == Ending.TIMED_OUT:
            self._failed_us.pop(kind, None)
            self._failed_us[kind] = now_us
            if len(self._failed_us) > MANY:
                del self._failed_us[next(iter(self._failed_us))]

    def spare(self, kind: Hashable, now_us: int) -> bool:
        for old in [each for each, us in self._failed_us.items() if now_us - us > REMEMBERED_US]:
            del self._failed_us[old]
        return 0 < len(self._failed_us) < MANY and kind not in self._failed_us
