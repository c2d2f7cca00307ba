"""Whatever uses Python's parser, on two threads at once, as in a validated build."""

import gc
import json
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from resolver_gen.backends.python.bundle import PARTS
from resolver_gen.existing.source import parse_python
from resolver_gen.output.amalgamate import amalgamate
from resolver_gen.validate.process import _outcome
from resolver_gen.validate.user_inputs import ArrayFile

JOBS = {
    "joining": lambda files: amalgamate([f"python/{PARTS[0]}.py"]),
    "a resolver": lambda files: len(parse_python("x = [1]\n" * 20, files["status"]).body),
    "saved inputs": lambda files: [*ArrayFile(files["outputs"]).arrays],
    "outputs": lambda files: [*_outcome(files, 0, 1).outputs],
}


@pytest.fixture
def files(tmp_path):
    files = {"status": tmp_path / "status", "outputs": tmp_path / "outputs.npz"}
    files["status"].write_text(json.dumps({"stage": "done", "findings": {}}))
    np.savez(files["outputs"], **{"0_0": np.ones((2, 3))})
    return files


@pytest.fixture
def collections_switch_threads():
    """As they do when a finalizer closes a file."""
    thresholds = gc.get_threshold()
    gc.callbacks.append(lambda *_: time.sleep(0))
    gc.set_threshold(5, 10**6, 10**6)
    yield
    gc.set_threshold(*thresholds)
    gc.callbacks.pop()


def deeper(frames, job, files):
    return deeper(frames - 1, job, files) if frames else job(files)


@pytest.mark.parametrize("job", JOBS.values(), ids=JOBS)
@pytest.mark.usefixtures("collections_switch_threads")
def test_beside_a_thread_that_reads_outputs(files, job):
    jobs = [job, JOBS["outputs"]] * 20
    with ThreadPoolExecutor(2) as pool:
        results = [pool.submit(deeper, n, each, files) for n, each in enumerate(jobs)]
    assert [result.result() for result in results] == [each(files) for each in jobs]
