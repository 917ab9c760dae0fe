"""Independent jobs on a CPU, in two teams that have half of torch's threads each.

Threads that share a small operation wait for each other at its end, and all but one are idle while
Python runs. A second team fills those gaps. More would queue for the interpreter.
"""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

import torch

TEAMS = 2

Job = TypeVar("Job")
Result = TypeVar("Result")


def in_teams(do: Callable[[Job], Result], jobs: Sequence[Job]) -> list[Result]:
    """The results in order. `do` has none of the caller's modes, such as `no_grad`.

    The first job runs alone, so it may set up what the others only read.
    """
    threads = torch.get_num_threads()
    if threads % TEAMS or len(jobs) <= TEAMS:
        return [do(job) for job in jobs]
    first = do(jobs[0])
    try:
        with ThreadPoolExecutor(TEAMS, initializer=_use, initargs=(threads // TEAMS,)) as teams:
            return [first, *teams.map(do, jobs[1:])]
    finally:
        torch.set_num_threads(threads)  # Threads that start later take the last count that was set.


def _use(threads: int) -> None:
    # A thread's first call copies the process's count, and would undo its own if it came later.
    torch.get_num_threads()
    torch.set_num_threads(threads)
