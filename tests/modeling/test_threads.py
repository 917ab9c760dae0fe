import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
import torch

from modeling.kernels import map_batches
from tests.support import CPU


@torch.no_grad()
def in_parallel(function, batches):
    return map_batches(function, batches, CPU)


@pytest.fixture(autouse=True)
def keep_the_threads():
    before = torch.get_num_threads()
    yield
    torch.set_num_threads(before)


def threads_now():
    """In this thread, and in a new one."""
    with ThreadPoolExecutor(1) as new:
        return torch.get_num_threads(), new.submit(torch.get_num_threads).result()


@pytest.mark.parametrize("threads", [2, 4])
def test_after_the_first_job_two_run_at_once_with_half_of_the_threads_each(threads):
    torch.set_num_threads(threads)
    both = threading.Barrier(2, timeout=60)

    def do(job):
        if job:
            both.wait()
        return job, torch.get_num_threads()

    assert in_parallel(do, range(5)) == [
        (0, threads),
        *((job, threads // 2) for job in range(1, 5)),
    ]
    assert threads_now() == (threads, threads)


@pytest.mark.parametrize(("threads", "jobs"), [(1, 5), (3, 5), (2, 2), (2, 0)])
def test_what_cannot_be_halved_stays_with_the_caller(threads, jobs):
    torch.set_num_threads(threads)
    assert (
        in_parallel(lambda _: threading.get_ident(), range(jobs)) == [threading.get_ident()] * jobs
    )


def test_a_thread_that_starts_while_teams_work_has_all_the_threads_and_leaves_them():
    torch.set_num_threads(4)
    both = threading.Barrier(2, timeout=60)

    def newcomer():
        return in_parallel(lambda _: torch.get_num_threads(), range(3))

    def do(job):
        if job:
            both.wait()
        with ThreadPoolExecutor(1) as new:
            return new.submit(newcomer).result()

    assert in_parallel(do, range(3)) == [[4, 2, 2]] * 3
    assert threads_now() == (4, 4)


def test_a_failure_is_raised_and_gives_the_threads_back():
    torch.set_num_threads(2)
    with pytest.raises(ZeroDivisionError):
        in_parallel(lambda job: 1 / (job - 2), range(6))
    assert threads_now() == (2, 2)


def test_workers_have_the_callers_precision_and_training_has_no_workers():
    torch.set_num_threads(2)
    layer, rows = torch.nn.Linear(2, 2), list(torch.ones(5, 1, 2))
    with torch.autocast("cpu"):
        found = {(out.dtype, out.requires_grad) for out in in_parallel(layer, rows)}
    assert found == {(torch.bfloat16, False)}
    assert all(out.requires_grad for out in map_batches(layer, rows, CPU))
