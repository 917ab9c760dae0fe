"""Recurrent heads that run over a story's context once for all its endings.

A cell's step is split into the part that depends on the input and the part that depends on the
state. Broadcasting then shares whichever of the two is the same for all of a story's endings.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

import torch
from torch import Tensor, nn

from modeling.cloze.attention import ATTENTIONS
from modeling.kernels import recurrent_linear

State = tuple[Tensor, ...]  # The hidden state, and in an LSTM the cell state.


def _gru(from_input: Tensor, from_state: Tensor, state: State) -> State:
    input_reset, input_update, input_new = from_input.chunk(3, -1)
    state_reset, state_update, state_new = from_state.chunk(3, -1)
    reset = torch.sigmoid(input_reset + state_reset)
    update = torch.sigmoid(input_update + state_update)
    new = torch.tanh(input_new + reset * state_new)
    return (new + update * (state[0] - new),)


def _lstm(from_input: Tensor, from_state: Tensor, state: State) -> State:
    in_gate, forget, candidate, out_gate = (from_input + from_state).chunk(4, -1)
    cell = torch.sigmoid(forget) * state[1] + torch.sigmoid(in_gate) * torch.tanh(candidate)
    return torch.sigmoid(out_gate) * torch.tanh(cell), cell


def _vanilla(from_input: Tensor, from_state: Tensor, state: State) -> State:
    return (torch.tanh(from_input + from_state),)


@dataclass(frozen=True)
class Cell:
    step: Callable[[Tensor, Tensor, State], State]
    gates: int
    state_parts: int = 1


CELLS = {"gru": Cell(_gru, 3), "lstm": Cell(_lstm, 4, 2), "vanilla": Cell(_vanilla, 1)}


class RNNDirection(nn.Module):
    """One direction of an RNN, with torch's equations, gate order and initial weights."""

    def __init__(self, cell: Cell, width: int, hidden_size: int) -> None:
        super().__init__()
        self.cell = cell
        self.input = nn.Linear(width, cell.gates * hidden_size)
        self.state = nn.Linear(hidden_size, cell.gates * hidden_size)
        for parameter in self.parameters():
            nn.init.uniform_(parameter, -(hidden_size**-0.5), hidden_size**-0.5)

    def steps(self, context: Tensor, mask: Tensor, endings: Tensor) -> list[tuple[Tensor, Tensor]]:
        """Return each position's projected input, [B, 1 or E, gates], with its mask."""
        inputs = [*self.input(context)[:, :, None].unbind(1), self.input(endings)]
        present = [*mask[:, :, None, None].unbind(1), mask.new_ones(())]
        return list(zip(inputs, present, strict=True))

    def forward(self, steps: Iterable[tuple[Tensor, Tensor]]) -> list[Tensor]:
        """Return the output after each step. Padding leaves the state as it was."""
        state = (self.state.bias.new_zeros(self.state.in_features),) * self.cell.state_parts
        project = recurrent_linear(self.state)
        outputs: list[Tensor] = []
        for from_input, present in steps:
            # The first state is zero, and its product would cost a whole gradient of zeros.
            from_state = project(state[0]) if outputs else self.state.bias
            stepped = self.cell.step(from_input, from_state, state)
            state = tuple(torch.where(present, *pair) for pair in zip(stepped, state, strict=True))
            outputs.append(state[0])
        return outputs


class RNNHead(nn.Module):
    """Head whose features are the final state and, with attention, the attended state."""

    def __init__(
        self, width: int, cell: str, hidden_size: int, bidirectional: bool, attention: str | None
    ) -> None:
        super().__init__()
        state_size = hidden_size * (2 if bidirectional else 1)
        self.forwards = RNNDirection(CELLS[cell], width, hidden_size)
        self.backwards = RNNDirection(CELLS[cell], width, hidden_size) if bidirectional else None
        self.attention = ATTENTIONS[attention](state_size, hidden_size) if attention else None
        self.features = state_size * (2 if attention else 1)

    def forward(self, context: Tensor, mask: Tensor, endings: Tensor) -> Tensor:
        states: list[Tensor] = self.forwards(self.forwards.steps(context, mask, endings))
        final = states[-1]
        if self.backwards:
            # This direction starts at the ending, so only its input projections can be shared.
            reverse_states = self.backwards(reversed(self.backwards.steps(context, mask, endings)))
            final = _join(final, reverse_states[-1])
            if self.attention:
                states = list(map(_join, states, reversed(reverse_states)))
        if not self.attention:
            return final
        return _join(final, self.attention(final, torch.stack(states[:-1], 2), mask, states[-1]))


def _join(left: Tensor, right: Tensor) -> Tensor:
    return torch.cat([left.expand_as(right), right], -1)
