"""`thenwhat promote`."""

from dataclasses import dataclass
from typing import Annotated

from modeling.errors import require
from thenwhat.command import Command, CommandResult, api_function
from thenwhat.display import with_notes
from thenwhat.flags import (
    Data,
    Device,
    Flag,
    ScoreSeen,
    Settings,
    Shortcuts,
    plain_settings,
    source_of,
)

NOT_PROMOTED = 3  # The exit code: no mistake and no failure, but a script must not go on.


@dataclass(frozen=True, kw_only=True)
class Promoted(CommandResult):
    """Whether @champion moved, the version that has it now, and why."""

    promoted: bool
    champion: str | None
    reason: str


@api_function
def promote(
    model: Annotated[
        str, Flag("the challenger, such as models:/story-cloze/2; exits 3 if it is not promoted")
    ],
    *,
    data: Annotated[
        Data,
        Flag(
            "items that neither model was trained on, or a name for its validation items",
            repeats=True,
        ),
    ] = None,
    metric: Annotated[
        str | None, Flag("default: accuracy, strict_bleu or strict_event_accuracy")
    ] = None,
    margin: Annotated[float, Flag("the least gain, in the metric's units (default: 0)")] = 0,
    force: Annotated[bool, Flag("move the alias whatever the scores are")] = False,
    rollback: Annotated[
        bool, Flag("return @champion to @previous; --model may be just the name")
    ] = False,
    settings: Annotated[Settings, Shortcuts(["language", "parser"])] = None,
    device: Device = "auto",
    score_seen: ScoreSeen = False,
) -> Promoted:
    """Make a registered version the @champion, if it beats the present one."""
    from pipelines import promote as step

    if rollback:
        require(
            not any([data is not None, metric, margin, force, settings]),
            "--rollback scores nothing; give only --model",
        )
        decision = step.roll_back(model)
    else:
        rule, overrides = step.PromotionRule(metric, margin, force), plain_settings(settings)
        decision = step.promote(
            model, source_of(data), rule, overrides, device or "auto", score_seen
        )
    return Promoted(
        promoted=decision.moved,
        champion=decision.champion,
        reason=decision.reason,
        notes=tuple(decision.notes),
        text=with_notes(decision.as_text(), decision.notes),
        json=decision.as_json(),
        records=decision.comparison.score_records() if decision.comparison else None,
    )


COMMAND = Command(promote, exit_code=lambda result: 0 if result.promoted else NOT_PROMOTED)
