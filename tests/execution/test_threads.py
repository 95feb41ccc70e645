import multiprocessing
import threading

import numpy as np
import pytest

from errscope.errors import InputError
from errscope.execution.jit import is_raised, kernel
from errscope.execution.threads import limit_threads, map_threads, stop_flag, thread_count


@kernel
def spin(flag):
    turns = 0
    while not is_raised(flag):
        turns += 1
    return turns


@pytest.mark.parametrize("n_jobs", [1, 2, 5])
def test_outcomes_keep_their_order(n_jobs):
    with limit_threads(n_jobs):
        assert map_threads(lambda n: n * n, range(20)) == [n * n for n in range(20)]
        assert map_threads(abs, []) == []


def test_items_share_the_allowed_threads():
    with limit_threads(4):
        assert map_threads(lambda _: thread_count(), range(2)) == [2, 2]
        assert map_threads(lambda _: thread_count(), range(9)) == [1] * 9


def test_zero_jobs_is_refused():
    with pytest.raises(InputError, match="n_jobs=0"), limit_threads(0):
        pass


def test_a_failure_reaches_the_caller():
    with pytest.raises(ZeroDivisionError):
        map_threads(lambda n: 1 / n, [1, 0, 2])


def test_an_interrupt_stops_a_kernel_inside_nested_work():
    spin(np.ones(1, np.int32))
    started, ended = threading.Event(), threading.Event()

    def inner(_):
        started.set()
        spin(stop_flag())
        ended.set()

    def interrupt():
        if started.is_set():
            raise KeyboardInterrupt

    with limit_threads(2), pytest.raises(KeyboardInterrupt):
        map_threads(lambda _: map_threads(inner, [0, 1]), [0], interrupt)
    assert ended.wait(60)


def squares():
    with limit_threads(2):
        return map_threads(lambda n: n * n, [2, 3])


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_forked_child_starts_threads_of_its_own():
    squares()
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert pool.apply_async(squares).get(60) == [4, 9]
