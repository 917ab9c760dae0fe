from concurrent.futures import ThreadPoolExecutor

import pytest
import torch

from modeling import deadline
from modeling.deadline import stopping_at
from modeling.errors import UserError
from modeling.kernels import map_batches
from tests.support import CPU

LAYER = torch.nn.Identity()


@pytest.fixture
def clock(monkeypatch):
    """Its time is the length of the list."""
    ticks = []
    monkeypatch.setattr(deadline, "monotonic", lambda: len(ticks))
    return ticks


def test_work_stops_at_the_first_layer_past_the_deadline(clock):
    with pytest.raises(UserError, match="late"), stopping_at(2, "late"):
        for step in range(10):
            clock.append(LAYER(step))
    assert clock == [0, 1, 2]
    assert LAYER(3) == 3


@torch.no_grad()
def test_it_stops_its_own_workers_and_no_other_thread(clock, monkeypatch):
    monkeypatch.setattr(torch, "get_num_threads", lambda: 2)
    monkeypatch.setattr(torch, "set_num_threads", lambda count: None)
    with stopping_at(0, "late"), ThreadPoolExecutor(1) as other:
        with pytest.raises(UserError, match="late"):
            map_batches(lambda job: clock.append(LAYER(job)), range(9), CPU)
        assert other.submit(LAYER, 1).result() == 1
    assert clock == [0]
