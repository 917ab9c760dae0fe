"""What one worker gets of a cluster, and what is refused without waiting."""

import socket

import pytest

from modeling.errors import UserError
from pipelines.cluster.connection import connect
from pipelines.cluster.resources import WorkerResources, choose_resources

CPUS = [{"CPU": 8}, {"CPU": 8}]
GPUS = [{"CPU": 0}, {"CPU": 16}, {"CPU": 8, "GPU": 2}]


@pytest.mark.parametrize(
    ("nodes", "workers", "asked", "share", "slots"),
    [
        (CPUS, 40, {}, WorkerResources(1, 0), 16),
        (CPUS, 5, {}, WorkerResources(2, 0), 8),
        (CPUS, 1, {}, WorkerResources(8, 0), 2),
        (CPUS, 40, {"cpus": 3}, WorkerResources(3, 0), 4),
        (GPUS, 40, {}, WorkerResources(4, 1), 2),
        (GPUS, 40, {"device": "cpu"}, WorkerResources(1, 0), 24),
        (GPUS, 40, {"gpus": 0.25}, WorkerResources(1, 0.25), 8),
        (GPUS, 40, {"gpus": 0.4}, WorkerResources(2, 0.4), 4),
        (GPUS, 40, {"gpus": 0.1}, WorkerResources(0.4, 0.1), 20),
    ],
)
def test_threads_and_cards_are_divided(nodes, workers, asked, share, slots):
    assert choose_resources(nodes, workers, **asked) == share
    assert sum(map(share.slots, nodes)) == slots


@pytest.mark.parametrize(
    ("nodes", "asked", "message"),
    [
        (CPUS, {"gpus": 0.5}, "no node of the Ray cluster has one"),
        (CPUS, {"device": "cuda"}, "no node of the Ray cluster has one"),
        (CPUS, {"cpus": 9}, "from 0.01 to 8"),
        (CPUS, {"cpus": 0}, "from 0.01 to 8"),
        (CPUS, {"cpus": 1.5}, "must be whole"),
        (GPUS, {"cpus": 16}, "from 0.01 to 8"),
        (GPUS, {"gpus": 2}, "one model uses one GPU"),
        (GPUS, {"gpus": float("nan")}, "one model uses one GPU"),
        (GPUS, {"gpus": 1, "device": "cpu"}, "contradicts"),
        (GPUS, {"device": "cuda:1"}, "Ray picks the card"),
        (GPUS[:1], {}, "has a CPU to offer"),
    ],
)
def test_what_can_never_be_met_is_refused(nodes, asked, message):
    with pytest.raises(UserError, match=message):
        choose_resources(nodes, 4, **asked)


@pytest.mark.parametrize(
    "address", ["127.0.0.1:{}", "127.0.0.1", "ray://127.0.0.1:{}", "http://127.0.0.1:{}"]
)
def test_an_address_that_is_no_head_is_refused(address):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        refusal = pytest.raises(UserError, match="give the head's HOST:PORT")
        with refusal, connect(address.format(closed.getsockname()[1])):
            pytest.fail("it connected")
