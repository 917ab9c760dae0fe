"""Independent batches on a CPU, run by two workers that have half of torch's threads each.

Threads that share a small operation wait for each other at its end, and all but one are idle while
Python runs. A second worker fills those gaps. More would queue for the interpreter.
"""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context
from threading import Lock, Thread
from typing import TypeVar

import torch

WORKERS = 2

_thread_count_lock = Lock()

Batch = TypeVar("Batch")
Result = TypeVar("Result")


def map_batches(
    function: Callable[[Batch], Result], batches: Sequence[Batch], device: torch.device
) -> list[Result]:
    """Map `function` over `batches`, in order. Only inference on a CPU has two workers.

    The first batch runs alone, so it may set up what the others only read.
    """
    with _thread_count_lock:
        threads = torch.get_num_threads()
    is_cpu_inference = device.type == "cpu" and not torch.is_grad_enabled()
    if not is_cpu_inference or threads % WORKERS or len(batches) <= WORKERS:
        return [function(batch) for batch in batches]
    first, context = function(batches[0]), copy_context()  # It holds any deadline.
    bfloat16 = torch.is_autocast_enabled("cpu")

    def work(batch: Batch) -> Result:
        with torch.no_grad(), torch.autocast("cpu", enabled=bfloat16):  # A thread has its own.
            return context.copy().run(function, batch)

    with ThreadPoolExecutor(WORKERS, initializer=_halve_threads, initargs=(threads,)) as pool:
        return [first, *pool.map(work, batches[1:])]


def _halve_threads(threads: int) -> None:
    with _thread_count_lock:
        # A thread's first call copies the process's count, and would undo its own if it came later.
        torch.get_num_threads()
        torch.set_num_threads(threads // WORKERS)
        # That is now the process's count too. Only another thread can put it back and leave ours.
        restoring = Thread(target=torch.set_num_threads, args=(threads,))
        restoring.start()
        restoring.join()
