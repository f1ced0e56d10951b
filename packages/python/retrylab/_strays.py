"""Tells a run of failures from strays. A port of strategies/strays.c."""

from dataclasses import dataclass

from ._interface import SECOND_US
from ._pause import Trouble

# The strays believed before any is seen, their most rate, and the failures trusted untested.
PRIORS = {
    Trouble.REFUSAL: (0.07, 0.1, 4),
    Trouble.OVERLOAD: (1.5, 0.37, 4),
    Trouble.TIMEOUT: (0.07, 0.1, 4),
}
FIRST_REQUESTS = 3.7
STRAYS_TO_KNOW = 1.3
MEMORY_MINUTES = 3
MEMORY_REQUESTS = 3000
MISTAKE_MINUTES = 1.25
MISTAKE_MINUTES_A_REQUEST = 0.02
MISTAKE_CALMS = 4
RATE_A_CALM_S = 0.001
WEIGHT_OF_AN_OLD_STREAK = 0.1
FAILURES_KEPT = 256
SETTLING_US = SECOND_US
ODDS_OF_A_LIMIT = 2000
UNHELD_BACKLOG_S = 1
LEAST_HEAVY_RATE = 0.2
PASSES_THAT_END_A_SPELL = 25
FIRST_PASSES = 5
FIRST_LATE_PASSES = 15
LATE_US = 100 * SECOND_US
LATE_BACKLOG_S = 90
RATE_THAT_NO_PACE_CURES = 0.4
RECENT_OF_AN_OVERLOAD = 0.7
MOST_RECENT = 0.78
RECENT_REQUESTS = 60
ODDS_OF_AN_OVERLOAD = 2.5


@dataclass
class Spell:
    failed: int = 0
    passed: int = 0
    passed_before: int = 0
    after: int = 0
    unsettled_us: int = 0
    is_proven: bool = False
    unheld_rate: float = 0
    streaks: int = 0
    recent: float = 0
    may_be_overload: bool = False
    since_us: int = 0
    late_failed: int = 0
    late_requests: int = 0

    def late_rate(self) -> float:
        return self.late_failed / (self.late_requests + FIRST_LATE_PASSES)

    def heavy_rate(self) -> float:
        after_success = self.streaks / (self.passed + FIRST_PASSES)
        overall = self.failed / (self.failed + self.passed + FIRST_PASSES)
        likeness = min(after_success, overall) / max(after_success, overall)
        squared = likeness * likeness
        early_rate = max(self.unheld_rate, after_success * squared * squared)
        rate = max(0 if self.may_be_overload else early_rate, min(after_success, self.late_rate()))
        return rate if rate > LEAST_HEAVY_RATE and self.recent < MOST_RECENT else 0


class Strays:
    def __init__(self, trouble: Trouble) -> None:
        self.first_count, self.most_rate, self.most_trusted = PRIORS[trouble]
        self.spell = Spell()
        self.failures = [0] * FAILURES_KEPT
        self.count = self.requests = self.doubt = self.heavy_rate = 0.0
        self.last_failed = self.in_doubt = self.trusted = self.next_trusted = 0

    def _has_failed(self, number: int) -> bool:
        return number > 0 and self.failures[number % FAILURES_KEPT] == number

    def _is_streak_proof(self, number: int) -> bool:
        spell, length = self.spell, 0
        weight = 1 if number < self.last_failed else WEIGHT_OF_AN_OLD_STREAK
        odds = 1 / (1 + spell.streaks * weight)
        while self._has_failed(number + 1):
            number += 1
        while self._has_failed(number - length):
            length += 1
        others = max(0, spell.failed - length)
        rate = (others + 1) / (others + spell.passed + spell.passed_before + 2)
        for _ in range(length):
            odds /= rate
        return odds >= ODDS_OF_A_LIMIT

    def note_failure(self, number: int, may_be_heavy: bool, now_us: int, backlog_s: float) -> bool:
        """True if holding back has cured nothing."""
        passed = number - self.last_failed - 1
        follows_pass = number > 1 and not self._has_failed(number - 1)
        new_streaks = follows_pass - self._has_failed(number + 1)
        self.last_failed = max(number, self.last_failed)
        self.failures[number % FAILURES_KEPT] = number
        if passed > PASSES_THAT_END_A_SPELL and now_us >= self.spell.unsettled_us:
            self.spell = Spell(passed_before=PASSES_THAT_END_A_SPELL, after=number - 1)
            passed = new_streaks = 0
        spell = self.spell
        spell.unsettled_us = now_us + SETTLING_US if passed < 0 else spell.unsettled_us
        spell.since_us = spell.since_us if spell.failed else now_us
        spell.after = min(spell.after, number - 1)
        spell.failed += 1
        spell.passed = self.last_failed - spell.after - spell.failed
        spell.streaks = max(0, spell.streaks + may_be_heavy * new_streaks)
        spell.is_proven = self._is_streak_proof(number)
        weight = max(0, 1 + min(0, passed) / (2 * RECENT_REQUESTS))
        requests = min(RECENT_REQUESTS, max(0, passed + 1))
        spell.recent += (weight - requests * spell.recent) / RECENT_REQUESTS
        spell.may_be_overload |= spell.recent > RECENT_OF_AN_OVERLOAD
        spell.may_be_overload |= spell.failed > ODDS_OF_AN_OVERLOAD * (spell.passed + FIRST_PASSES)
        if backlog_s < UNHELD_BACKLOG_S:
            spell.unheld_rate = (spell.streaks - 1) / (spell.passed + 2)
        if now_us - spell.since_us > LATE_US and backlog_s > LATE_BACKLOG_S:
            spell.late_failed += may_be_heavy
            spell.late_requests += requests
        self.heavy_rate = spell.heavy_rate()
        return min(self.heavy_rate, spell.late_rate()) > RATE_THAT_NO_PACE_CURES

    def are_a_run(self, number: int, per_minute: int, calm_s: float, needs_proof: bool) -> bool:
        gap = max(1, number - self.last_failed)
        if gap > 1:
            self.count += self.in_doubt
            self.in_doubt = 0
        kept = min(1, max(MEMORY_REQUESTS, MEMORY_MINUTES * per_minute) / (self.requests + gap))
        self.count *= kept
        self.requests = kept * (self.requests + gap)
        if self.trusted and not self.heavy_rate:
            self.trusted -= 1
            return True
        rate = (self.count + self.first_count) / (self.requests + FIRST_REQUESTS)
        most_rate = max(self.most_rate, min(LEAST_HEAVY_RATE, RATE_A_CALM_S * calm_s))
        heavy = self.heavy_rate
        odds = min(2 * heavy, (1 + heavy) / 2) if heavy else 2 * min(most_rate, rate)
        while number < self.last_failed and gap < PASSES_THAT_END_A_SPELL:
            if self._has_failed(number - gap):
                break
            gap += 1
        self.doubt = min(1, self.doubt * gap * odds) if self.doubt else 1
        minutes = MISTAKE_MINUTES + MISTAKE_CALMS * calm_s / 60
        minutes += MISTAKE_MINUTES_A_REQUEST * per_minute
        is_proven = self.spell.is_proven or self.spell.may_be_overload
        is_unproven = needs_proof and not is_proven
        if self.doubt == 1 or is_unproven or self.doubt * minutes * per_minute > 1:
            self.in_doubt += not heavy
            return False
        self.doubt = self.in_doubt = 0
        self.trusted = 0 if self.count > STRAYS_TO_KNOW else self.next_trusted
        self.next_trusted = min(self.most_trusted, 2 * self.trusted + 2)
        return True
