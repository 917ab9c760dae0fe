import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
import torch

from modeling.kernels import parallel_map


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

    assert parallel_map(do, range(5)) == [
        (0, threads),
        *((job, threads // 2) for job in range(1, 5)),
    ]
    assert threads_now() == (threads, threads)


@pytest.mark.parametrize(("threads", "jobs"), [(1, 5), (3, 5), (2, 2), (2, 0)])
def test_what_cannot_be_halved_stays_with_the_caller(threads, jobs):
    torch.set_num_threads(threads)
    assert (
        parallel_map(lambda _: threading.get_ident(), range(jobs)) == [threading.get_ident()] * jobs
    )


def test_a_thread_that_starts_while_teams_work_has_all_the_threads_and_leaves_them():
    torch.set_num_threads(4)
    both = threading.Barrier(2, timeout=60)

    def newcomer():
        return parallel_map(lambda _: torch.get_num_threads(), range(3))

    def do(job):
        if job:
            both.wait()
        with ThreadPoolExecutor(1) as new:
            return new.submit(newcomer).result()

    assert parallel_map(do, range(3)) == [[4, 2, 2]] * 3
    assert threads_now() == (4, 4)


def test_a_failure_is_raised_and_gives_the_threads_back():
    torch.set_num_threads(2)
    with pytest.raises(ZeroDivisionError):
        parallel_map(lambda job: 1 / (job - 2), range(6))
    assert threads_now() == (2, 2)
