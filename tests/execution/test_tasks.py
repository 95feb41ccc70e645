import time

import numpy as np

from errscope.execution.checkpoints import Checkpoints
from errscope.execution.progress import listening
from errscope.execution.tasks import Executor, Task

CALLS = []


def scale(values, factor):
    CALLS.append(factor)
    return {"scaled": values * factor}


def run(executor, values, factors):
    CALLS.clear()
    outcomes = executor.run(values, [Task(scale, (factor,)) for factor in factors], "Scaling")
    return [outcome and outcome["scaled"].tolist() for outcome in outcomes]


def test_progress_ends_complete():
    heard = []
    with listening(lambda *news: heard.append(news)):
        assert run(Executor(), np.arange(2), [2, 3]) == [[0, 2], [0, 3]]
    assert heard[-1] == ("Scaling", 1.0)


def test_nothing_starts_after_the_deadline():
    assert run(Executor(deadline=time.monotonic() - 1), np.arange(2), [2]) == [None]
    assert CALLS == []


def test_only_unfinished_tasks_run_again(tmp_path):
    run(Executor(checkpoints=Checkpoints(tmp_path)), np.arange(2), [2])
    resumed = Executor(checkpoints=Checkpoints(tmp_path))
    assert run(resumed, np.arange(2), [2, 3]) == [[0, 2], [0, 3]]
    assert CALLS == [3]


def test_other_data_or_a_damaged_file_is_not_resumed(tmp_path):
    executor = Executor(checkpoints=Checkpoints(tmp_path))
    run(executor, np.arange(2), [2])
    assert run(executor, np.array([5, 6]), [2]) == [[10, 12]]
    for file in tmp_path.iterdir():
        file.write_bytes(file.read_bytes()[:50])
    assert run(executor, np.arange(2), [2]) == [[0, 2]]
    assert CALLS == [2]
