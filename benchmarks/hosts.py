"""Times a round in each kind of program, beside one on the shared library for Linux.

    python benchmarks/hosts.py MODEL... [--threads N...] [--emulated]

It needs what `.ci/run` sets up. Android's row is for the first root in RESOLVER_GEN_BIONIC that has
this CPU. `--emulated` compares a static program under qemu, with and without /proc and /sys.
"""

import argparse
import subprocess
import sys
from contextlib import ExitStack, suppress
from pathlib import Path
from statistics import geometric_mean, median

HERE = Path(__file__).resolve().parent
sys.path.append(str(HERE.parent / "tests"))

from compare import header, row  # noqa: E402
from support import android, java  # noqa: E402
from support.c_programs import OUR_HEADERS, compiler, launcher, new_folder  # noqa: E402
from support.machines import HOST  # noqa: E402
from support.static import SYSTEM_LIBRARIES, in_empty_root  # noqa: E402
from support.tool import run  # noqa: E402

import resolver_gen  # noqa: E402

PROCESSES, BURSTS = 3, 6
SHORTEST_SECONDS = 1e-4


def built(model, name, target):
    output = new_folder() / name
    resolver_gen.build(model, output, target=resolver_gen.Target(target), validation=None)
    return output


def c_program(machine, *linking):
    output = new_folder() / "round"
    run(compiler(machine), "-O2", "-s", "-I", OUR_HEADERS, HERE / "round.c", *linking, "-o", output)
    return output


def static_program(model, machine):
    archive = built(model, "libtensorflowlite_c.a", f"linux-{machine}")
    return c_program(machine, "-static", archive, *SYSTEM_LIBRARIES)


def native_hosts(model):
    """Each one's command, up to the number of threads, and the file that it ships."""
    shared, jni = (built(model, f"libtensorflowlite_{n}.so", f"linux-{HOST}") for n in ("c", "jni"))
    static, classes = static_program(model, HOST), java.compiled(HERE / "Round.java")
    jvm = "java", f"-Djava.library.path={jni.parent}", "-cp", classes
    hosts = {
        "C, shared library": (
            [c_program(HOST, shared, f"-Wl,-rpath,{shared.parent}"), model],
            shared,
        ),
        "C, static program": ([static, model], static),
        "The same in an empty root": ([*in_empty_root(static, model)[0], model.name], static),
        "Java": ([*jvm, "Round", model], jni),
    }
    for system in [each for each in android.BIONICS if each.machine == HOST][:1]:
        library = built(model, "libtensorflowlite_jni.so", system.platform.name)
        program = android.android_program(HOST, library, "-O2", HERE / "round.c")
        hosts["C, on Android's libc"] = ([*system.command(program, library), model], library)
    return hosts


def emulated_hosts(model):
    program, usual, bare = (
        static_program(model, "aarch64"),
        launcher("aarch64", "neoverse-n1"),
        new_folder(),
    )
    for name in ("proc/cpuinfo", *(f"sys/devices/system/cpu/{n}" for n in ("possible", "present"))):
        (bare / name).mkdir(parents=True)
    return {
        "aarch64 under qemu": ([*usual, program, model], program),
        "The same with /proc and /sys hidden": ([*usual[:-1], bare, program, model], program),
    }


def seconds(hosts, threads):
    """Each host's shortest round. They take turns, so a slow spell falls on all of them alike."""
    times = {name: [] for name in hosts}
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    for _ in range(PROCESSES):
        with ExitStack() as stack:
            running = {
                name: stack.enter_context(subprocess.Popen([*command, threads], bufsize=0, **pipes))
                for name, (command, _) in hosts.items()
            }
            for _ in range(BURSTS):
                for name, process in running.items():
                    process.stdin.write(b".")
                    times[name].append(int(process.stdout.readline()) / 1e9)
    return {name: min(each) for name, each in times.items()}


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("models", nargs="+", type=lambda name: Path(name).resolve())
    parser.add_argument("--threads", nargs="+", default=["1", "2"])
    parser.add_argument("--emulated", action="store_true")
    arguments = parser.parse_args()
    sizes, ratios = {}, {}
    for model in arguments.models:
        hosts = (emulated_hosts if arguments.emulated else native_hosts)(model)
        for name, (_, shipped) in hosts.items():
            sizes.setdefault(name, []).append(shipped.stat().st_size)
        for threads in arguments.threads:
            with suppress(ValueError, BrokenPipeError):  # A model may refuse inputs of zeros.
                times = seconds(hosts, threads)
                if (first := next(iter(times.values()))) >= SHORTEST_SECONDS:
                    for name, time in times.items():
                        ratios.setdefault((name, threads), []).append(time / first)
    counts = {threads: len(each) for (_, threads), each in ratios.items()}
    header("Program", "MB", *(f"Round, threads = {t} ({n} models)" for t, n in counts.items()))
    for name, each in sizes.items():
        means = (f"{geometric_mean(ratios[name, threads]):.3f}" for threads in counts)
        row(name, f"{median(each) / 1e6:.2f}", *means)


if __name__ == "__main__":
    main()
