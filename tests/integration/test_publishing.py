"""Whatever interrupts a build, the previous output stays whole and no worker stays behind."""

import contextlib
import errno
import os
import resource
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest
from support.models import add, chain, endless
from support.tool import COMMAND, load, run, snapshot, tool
from zoo.stock import run as invoke

import resolver_gen

pytestmark = pytest.mark.slow


@pytest.fixture
def build(save, tmp_path):
    def build(content, name="resolver.py"):
        resolver_gen.build(save(content), tmp_path / "out" / name, xnnpack=False, validation=None)
        return tmp_path / "out"

    return build


def test_a_rebuild_deletes_only_the_library_that_the_old_resolver_named(build):
    folder = build(add())
    (old,) = folder.glob("*.so")
    stranger = folder / "libslim_0123456789abcdef.so"
    stranger.write_text("not ours")
    build(chain("ABS"))
    assert not old.exists()
    assert stranger.exists()
    assert len(list(folder.iterdir())) == 4


def test_a_library_that_another_resolver_shares_is_kept(build):
    (shared,) = build(add()).glob("*.so")
    build(add(), "other.py")
    build(chain("ABS"))
    assert shared.exists()


def test_a_process_that_has_the_old_library_loaded_keeps_running(build):
    interpreter = load(build(add(op="SUB")) / "resolver.py").Interpreter(
        model_content=add(op="SUB")
    )
    build(add(op="SUB"))
    build(chain("ABS"))
    interpreter.allocate_tensors()
    assert invoke(interpreter)[0].shape == (2, 3)


KILLED_AT_A_RENAME = """
import os, sys, resolver_gen
renames = []
def hook(event, arguments):
    if event == "os.rename" and str(arguments[0]).endswith(".partial"):
        renames.append(arguments)
        if len(renames) == int(sys.argv[3]):
            os.kill(os.getpid(), 9)
sys.addaudithook(hook)
resolver_gen.build(sys.argv[1], sys.argv[2], xnnpack=False, validation=None)
"""


@pytest.mark.parametrize("rename", [1, 2, 3])
def test_a_kill_while_publishing_leaves_the_old_build(build, save, rename):
    folder = build(add())
    before = snapshot(folder)
    run(
        sys.executable,
        "-c",
        KILLED_AT_A_RENAME,
        save(chain("ABS")),
        folder / "resolver.py",
        rename,
        expect=-9,
    )
    assert before.items() <= snapshot(folder).items()


def test_a_full_disk_leaves_the_old_build(build, save):
    folder = build(add())
    before = snapshot(folder)
    for flags in ([], ["--no-validate"]):
        done = tool(
            *(save(chain("ABS")), "-o", folder / "resolver.py", *flags),
            preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000)),
            expect=2,
        )
        assert os.strerror(errno.EFBIG) in done.stderr
        assert snapshot(folder) == before


def test_a_folder_that_cannot_be_written_is_a_message(save):
    # Not even root may write to /proc.
    assert (
        "cannot write it" in tool(save(add()), "-o", "/proc/r.py", "--no-validate", expect=2).stderr
    )


@pytest.mark.parametrize("name", ["model.py", "model.cc", "model.h"])
def test_an_output_that_is_an_input_is_refused(save, tmp_path, name):
    model = save(add(), name)
    (link := tmp_path / f"link-{name}").symlink_to(model)
    assert "one of the inputs" in tool(model, "-o", link, expect=2).stderr
    assert model.read_bytes() == add()


def workers_in(folder):
    found = 0
    for process in Path("/proc").glob("[0-9]*"):
        with contextlib.suppress(OSError):
            is_worker = b"worker/__main__.py" in (process / "cmdline").read_bytes()
            found += is_worker and os.fsencode(folder) in (process / "environ").read_bytes()
    return found


def wait_for(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGKILL])
def test_no_worker_outlives_an_interrupted_build(build, save, tmp_path, number):
    folder, scratch = build(add()), tmp_path / "scratch"
    before = snapshot(folder)
    scratch.mkdir()
    with subprocess.Popen(
        [*COMMAND, save(endless()), "-o", folder / "resolver.py", "--timeout", "600"],
        env=os.environ | {"TMPDIR": str(scratch)},
        stderr=subprocess.PIPE,
        preexec_fn=lambda: [
            signal.signal(n, signal.SIG_DFL) for n in (signal.SIGINT, signal.SIGHUP)
        ],
    ) as process:
        try:
            wait_for(lambda: workers_in(scratch) == 3)
            process.send_signal(number)
            assert b"Traceback" not in process.communicate(timeout=60)[1]
        finally:
            process.kill()  # Or a failure here would wait for the endless model.
    assert process.returncode != 0
    wait_for(lambda: workers_in(scratch) == 0)
    assert snapshot(folder) == before
    assert number == signal.SIGKILL or not any(scratch.iterdir())
