"""Independent jobs on a CPU, in two teams that have half of torch's threads each.

Threads that share a small operation wait for each other at its end, and all but one are idle while
Python runs. A second team fills those gaps. More would queue for the interpreter.
"""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from threading import Lock, Thread
from typing import TypeVar

import torch

TEAMS = 2

_counting = Lock()

Job = TypeVar("Job")
Result = TypeVar("Result")


def parallel_map(do: Callable[[Job], Result], jobs: Sequence[Job]) -> list[Result]:
    """The results in order. `do` has none of the caller's modes, such as `no_grad`.

    The first job runs alone, so it may set up what the others only read.
    """
    with _counting:
        threads = torch.get_num_threads()
    if threads % TEAMS or len(jobs) <= TEAMS:
        return [do(job) for job in jobs]
    first = do(jobs[0])
    with ThreadPoolExecutor(TEAMS, initializer=_take_a_share, initargs=(threads,)) as teams:
        return [first, *teams.map(do, jobs[1:])]


def _take_a_share(threads: int) -> None:
    with _counting:
        # A thread's first call copies the process's count, and would undo its own if it came later.
        torch.get_num_threads()
        torch.set_num_threads(threads // TEAMS)
        # That is now the process's count too. Only another thread can put it back and leave ours.
        restoring = Thread(target=torch.set_num_threads, args=(threads,))
        restoring.start()
        restoring.join()
