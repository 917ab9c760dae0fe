"""Whether a paper's claim holds here, fails, or stays unresolved."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from enum import StrEnum

from modeling.metrics.intervals import Estimate
from modeling.metrics.paired import are_comparable
from tuning.reproduce.layout import SPEED, Check, Claim
from tuning.reproduce.scores import ModelScores
from tuning.reproduce.statistics import gain_over_seeds, mean_over_seeds, ratio_over_seeds

Scores = Mapping[str, Sequence[ModelScores]]  # Of the models that have all their seeds.


class Verdict(StrEnum):
    HOLDS = "holds"
    FAILS = "fails"
    UNRESOLVED = "unresolved"


@dataclass(frozen=True)
class CheckResult:
    check: Check
    estimate: Estimate | None
    obstacle: str | None = None  # Why there is none.

    @property
    def verdict(self) -> Verdict:
        """An interval of no width, as when both scores are 0, has measured no uncertainty."""
        if not self.estimate or self.estimate.low == self.estimate.high:
            return Verdict.UNRESOLVED
        least = -math.inf if self.check.above is None else self.check.above
        most = math.inf if self.check.below is None else self.check.below
        if least < self.estimate.low and self.estimate.high < most:
            return Verdict.HOLDS
        is_outside = self.estimate.high < least or most < self.estimate.low
        return Verdict.FAILS if is_outside else Verdict.UNRESOLVED


@dataclass(frozen=True)
class ClaimResult:
    claim: Claim
    split: str
    checks: list[CheckResult]
    premises: list[CheckResult]

    @property
    def verdict(self) -> Verdict:
        if any(one.verdict != Verdict.HOLDS for one in self.premises):
            return Verdict.UNRESOLVED
        verdicts = {one.verdict for one in self.checks}
        if self.claim.mixed:
            if {Verdict.HOLDS, Verdict.FAILS} <= verdicts:
                return Verdict.HOLDS
            return Verdict.UNRESOLVED if Verdict.UNRESOLVED in verdicts else Verdict.FAILS
        if Verdict.FAILS in verdicts:
            return Verdict.FAILS
        return Verdict.HOLDS if verdicts == {Verdict.HOLDS} else Verdict.UNRESOLVED


def judge(claim: Claim, scores: Scores, split: str) -> ClaimResult:
    checks, premises = (
        [_test(check, scores, split) for check in listed]
        for listed in (claim.checks, claim.premises)
    )
    return ClaimResult(claim, split, checks, premises)


def _test(check: Check, scores: Scores, split: str) -> CheckResult:
    names = [name for name in (check.model, check.against) if name]
    if not scores.keys() >= set(names):
        return CheckResult(check, None, "a training failed")
    sides, key = [scores[name] for name in names], f"{split}/{check.metric}"
    if check.metric == SPEED:
        return _test_speed(check, *sides)
    if any(key not in side[0].estimates for side in sides):
        return CheckResult(check, None, "no item could be scored")
    estimates = [[one.estimates[key] for one in side] for side in sides]
    if not check.against:
        return CheckResult(check, mean_over_seeds(estimates[0]))
    if not are_comparable(estimates[0][0], estimates[1][0]):
        return CheckResult(check, None, "their items or vocabularies differ")
    return CheckResult(check, gain_over_seeds(*estimates))


def _test_speed(
    check: Check, first: Sequence[ModelScores], second: Sequence[ModelScores]
) -> CheckResult:
    if len({one.hardware for one in (*first, *second)}) > 1:
        return CheckResult(check, None, "their devices or threads differ")
    mine, theirs = ([one.speed for one in side if one.speed] for side in (first, second))
    if min(len(mine), len(theirs)) < 2:
        return CheckResult(check, None, "it takes two seeds or more")
    return CheckResult(check, ratio_over_seeds(mine, theirs))
