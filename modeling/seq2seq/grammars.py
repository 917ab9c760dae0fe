"""Which token may follow which, so that whatever is decoded is well formed.

A grammar is a table from a state and a kind of token to the next state. A word is allowed in
every state, so only special tokens are ever banned.
"""

import torch
from torch import Tensor

from modeling.text.vocabulary import END, EVENT_END, FIRST_WORD, NULL, UNKNOWN

BANNED, FINAL, FIRST = -1, 0, 1
WORD = FIRST_WORD  # The kind of every token that is not special.


def _grammar(*states: dict[int, int]) -> Tensor:
    """Build the table from each state's transitions. The states are numbered from FIRST."""
    table = torch.full((len(states) + 1, WORD + 1), BANNED)
    table[FINAL] = FINAL
    for number, moves in enumerate(states, FIRST):
        for kind, following in {**moves, UNKNOWN: moves[WORD]}.items():
            table[number, kind] = following
    return table


def _events(only_one: bool) -> Tensor:
    subject, direct_object, noun, preposition, another_verb = range(FIRST + 1, FIRST + 6)
    return _grammar(
        {WORD: subject},
        {WORD: direct_object, NULL: direct_object},
        {WORD: noun, NULL: noun},
        {WORD: preposition, EVENT_END: FINAL if only_one else another_verb},
        {WORD: noun},
        {WORD: subject, END: FINAL},
    )


TEXT = _grammar({WORD: FIRST, END: FINAL})
EVENTS = _events(only_one=False)
ONE_EVENT = _events(only_one=True)
