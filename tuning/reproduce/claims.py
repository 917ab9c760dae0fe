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

Scores = Mapping[str, Sequence[ModelScores]]  # By model, one for each seed. Complete models only.


class Verdict(StrEnum):
    HOLDS = "holds"
    FAILS = "fails"
    UNRESOLVED = "unresolved"


@dataclass(frozen=True)
class CheckResult:
    check: Check
    estimate: Estimate | None
    skip_reason: str | None = None  # Why there is no estimate.

    @property
    def verdict(self) -> Verdict:
        """The check's verdict. An interval of no width, as of two zeros, settles nothing."""
        if not self.estimate or self.estimate.low == self.estimate.high:
            return Verdict.UNRESOLVED
        lower = -math.inf if self.check.above is None else self.check.above
        upper = math.inf if self.check.below is None else self.check.below
        if lower < self.estimate.low and self.estimate.high < upper:
            return Verdict.HOLDS
        is_outside = self.estimate.high < lower or upper < self.estimate.low
        return Verdict.FAILS if is_outside else Verdict.UNRESOLVED


@dataclass(frozen=True)
class ClaimResult:
    claim: Claim
    split: str
    checks: list[CheckResult]
    premises: list[CheckResult]

    @property
    def verdict(self) -> Verdict:
        if any(premise.verdict != Verdict.HOLDS for premise in self.premises):
            return Verdict.UNRESOLVED
        verdicts = {check.verdict for check in self.checks}
        if self.claim.mixed:
            if {Verdict.HOLDS, Verdict.FAILS} <= verdicts:
                return Verdict.HOLDS
            return Verdict.UNRESOLVED if Verdict.UNRESOLVED in verdicts else Verdict.FAILS
        if Verdict.FAILS in verdicts:
            return Verdict.FAILS
        return Verdict.HOLDS if verdicts == {Verdict.HOLDS} else Verdict.UNRESOLVED


def judge_claim(claim: Claim, scores: Scores, split: str) -> ClaimResult:
    checks, premises = (
        [_run_check(check, scores, split) for check in listed]
        for listed in (claim.checks, claim.premises)
    )
    return ClaimResult(claim, split, checks, premises)


def _run_check(check: Check, scores: Scores, split: str) -> CheckResult:
    names = [name for name in (check.model, check.against) if name]
    if not scores.keys() >= set(names):
        return CheckResult(check, None, "a training failed")
    sides, key = [scores[name] for name in names], f"{split}/{check.metric}"
    if check.metric == SPEED:
        return _run_speed_check(check, *sides)
    if any(key not in side[0].estimates for side in sides):
        return CheckResult(check, None, "no item could be scored")
    estimates = [[seed.estimates[key] for seed in side] for side in sides]
    if not check.against:
        return CheckResult(check, mean_over_seeds(estimates[0]))
    if not are_comparable(estimates[0][0], estimates[1][0]):
        return CheckResult(check, None, "their items or vocabularies differ")
    return CheckResult(check, gain_over_seeds(*estimates))


def _run_speed_check(
    check: Check, first: Sequence[ModelScores], second: Sequence[ModelScores]
) -> CheckResult:
    if len({seed.hardware for seed in (*first, *second)}) > 1:
        return CheckResult(check, None, "their devices or threads differ")
    mine, theirs = ([seed.speed for seed in side if seed.speed] for side in (first, second))
    if min(len(mine), len(theirs)) < 2:
        return CheckResult(check, None, "it takes two seeds or more")
    return CheckResult(check, ratio_over_seeds(mine, theirs))
