"""Makes the same random calls on a generated resolver and on stock, and stops at a difference.

    python -m support.random_calls RESOLVER FIRST_SEED SEEDS [SECONDS]

It goes on past that many seeds until the seconds are up. Each seed is printed before it runs.
"""

import contextlib
import gc
import random
import sys
import threading
import time
from dataclasses import dataclass
from itertools import count

import numpy as np
from ai_edge_litert import interpreter as stock
from zoo import APPS

from support import hazards
from support.interrupts import break_in, interrupt
from support.models import echo
from support.tool import load
from support.transcript import described

STEPS = 60
LENGTHS = [1, 1, 2, 3, 7, 40]


@dataclass(frozen=True)
class Subject:
    content: bytes
    longest: int = 0
    """A length for the inputs' first axis, besides the usual ones. With none, it stays."""
    dynamic: bool = False
    stateful: bool = False


SUBJECTS = {
    "where": Subject(hazards.where(), 30_000, dynamic=True),
    "filler": Subject(hazards.filler(), dynamic=True),
    "words": Subject(echo("string", [2]), 100, dynamic=True),
    "fan": Subject(hazards.fan(5), 30_000),
    "tally": Subject(hazards.tally(), stateful=True),
    "two_signatures": Subject(APPS["two_signatures"](), 2_000),
    "cnn_int8": Subject(APPS["cnn_int8"](), 60),
    "lstm_stateful": Subject(APPS["lstm_stateful"](), stateful=True),
    "loop": Subject(APPS["loop"]()),
}


def outcome(function, *arguments):
    try:
        return described(function(*arguments))
    except (ValueError, RuntimeError) as error:
        return "raised", type(error)


def succeeded(result):
    return result[0] != "raised"


class Side:
    """An interpreter, and what an application holds of it."""

    def __init__(self, module, content, xnnpack):
        kind = module.OpResolverType["AUTO" if xnnpack else "BUILTIN_WITHOUT_DEFAULT_DELEGATES"]
        self.it = module.Interpreter(model_content=content, experimental_op_resolver_type=kind)
        self.views, self.runners = {}, {}


class Walk:
    """One seed's calls. It notes which tensors hold set values, since only those are compared."""

    def __init__(self, module, seed):
        self.random, self.rng = random.Random(seed), np.random.default_rng(seed)
        self.name = self.random.choice([*SUBJECTS])
        self.subject, xnnpack = SUBJECTS[self.name], self.random.random() < 0.5
        self.ours, self.theirs = (Side(m, self.subject.content, xnnpack) for m in (module, stock))
        it = self.theirs.it
        self.inputs = [details["index"] for details in it.get_input_details()]
        self.ends = self.inputs + [details["index"] for details in it.get_output_details()]
        self.keys = [*it.get_signature_list()]
        self.defined, self.allocated = set(), False

    def run(self):
        weights = {
            self.resize: 2, self.allocate: 3, self.set: 2, self.invoke: 4, self.get: 4,
            self.details: 1, self.reset: 1, self.hold_view: 2, self.write_view: 1, self.drop: 4,
            self.call_runner: 4, self.collect: 1, self.read_in_threads: 1, self.reenter: 2,
        }  # fmt: skip
        for step in self.random.choices([*weights], weights.values(), k=STEPS):
            step()
            self.compare_views()
        self.ours.it = self.theirs.it = None
        self.collect()
        self.compare_views()

    # How a call is made.

    def both(self, call, repeatable=True):
        """Make a call on each side. Ours may first be interrupted, or have readers beside it."""
        chance = self.random.random()
        if repeatable and chance < 0.3:
            self.break_in(lambda: outcome(call, self.ours), interrupt)
            outcome(self.ours.it.get_tensor, self.random.choice(self.ends))
        with self.readers() if chance > 0.95 else contextlib.nullcontext():
            found = outcome(call, self.ours)
        self.expect(found, wanted := outcome(call, self.theirs))
        return succeeded(wanted)

    def break_in(self, call, handler):
        unit, most = self.random.choice([("line", 80), ("opcode", 60), ("opcode", 900)])
        return break_in(call, handler, int(most ** self.random.random()) - 1, unit)

    @contextlib.contextmanager
    def readers(self):
        done = threading.Event()

        def read():
            while not done.is_set():
                for index in self.ends:
                    outcome(self.ours.it.get_tensor, index)
                self.ours.it.get_output_details()

        threads = [threading.Thread(target=read) for _ in range(2)]
        for thread in threads:
            thread.start()
        try:
            yield
        finally:
            done.set()
            for thread in threads:
                thread.join()

    def expect(self, found, *allowed):
        assert found in allowed, f"{self.name}\nours:  {found!r:.600}\nstock: {allowed!r:.600}"

    def compare_views(self):
        for index in self.defined & self.theirs.views.keys():
            self.expect(*(described(side.views[index]) for side in (self.ours, self.theirs)))

    # What is passed.

    def shape_for(self, details):
        shape = details["shape"].tolist()
        if self.subject.longest and self.random.random() < 0.6:
            shape[0] = self.random.choice([*LENGTHS, self.subject.longest])
        return shape

    def values(self, details, shape):
        if details["dtype"] is np.bytes_:
            return self.rng.choice([b"", b"word", b"long" * 200], shape)
        if details["dtype"] is np.bool_:
            return self.rng.random(shape) < self.random.choice([0, 0.1, 0.9])
        if details["dtype"] is np.int32:
            return self.rng.choice([*LENGTHS, 30_000], shape).astype(np.int32)
        values = self.rng.uniform(-9, 9, shape).astype(details["dtype"])
        return values[::-1] if self.random.random() < 0.2 else values

    def an_input(self):
        return self.random.choice(self.theirs.it.get_input_details())

    def moves(self, details, shape):
        """Whether a resize would undo the allocation."""
        return not self.allocated or shape != details["shape"].tolist()

    # The steps.

    def resize(self):
        details = self.an_input()
        shape = self.shape_for(details)
        resized = self.both(lambda side: side.it.resize_tensor_input(details["index"], shape))
        if resized and self.moves(details, shape):
            self.defined, self.allocated = set(), False

    def allocate(self):
        if self.both(lambda side: side.it.allocate_tensors()):
            self.defined = self.defined if self.allocated and self.name != "words" else set()
            self.allocated = True

    def set(self, details=None):
        details = details or self.an_input()
        values = self.values(details, details["shape"])
        written = self.both(lambda side: side.it.set_tensor(details["index"], values))
        if written and self.allocated:
            self.defined.add(details["index"])

    def invoke(self):
        for details in self.theirs.it.get_input_details():
            self.set(details)
        if self.both(lambda side: side.it.invoke(), repeatable=not self.subject.stateful):
            self.defined = {*self.ends}

    def get(self):
        index = self.random.choice(self.ends)
        if index in self.defined:
            self.both(lambda side: side.it.get_tensor(index))
        elif self.name != "words":  # Stock would follow offsets that were never set.
            self.both(lambda side: side.it.get_tensor(index).shape)

    def details(self):
        self.both(lambda side: [side.it.get_tensor_details(), side.it._get_ops_details()])

    def reset(self):
        if self.allocated:
            self.both(lambda side: side.it.reset_all_variables())

    def hold_view(self):
        index = self.random.choice(self.ends)
        # Ours has no view of strings, and one of nothing is a copy, which holds nothing up.
        if self.name != "words" and self.theirs.it._get_tensor_details(index, 0)["shape"].all():
            self.both(lambda side: side.views.update({index: side.it.tensor(index)()}))

    def write_view(self):
        details = self.an_input()
        if self.allocated and details["index"] in self.theirs.views:
            values = self.values(details, details["shape"])
            for side in (self.ours, self.theirs):
                side.views[details["index"]][...] = values
            self.defined.add(details["index"])

    def drop(self):
        kinds = self.random.choice([["views"], ["runners"], ["views", "runners"]])
        for side in (self.ours, self.theirs):
            for kind in kinds:
                getattr(side, kind).clear()

    def call_runner(self):
        if not self.keys:
            return
        key = self.random.choice(self.keys)
        self.both(lambda side: side.runners.update({key: side.it.get_signature_runner(key)}))
        ends = self.theirs.runners[key].get_input_details()
        inputs = {name: self.values(end, self.shape_for(end)) for name, end in ends.items()}
        is_main = self.theirs.runners[key]._subgraph_index == 0
        resizes = any(self.moves(ends[name], [*value.shape]) for name, value in inputs.items())
        moves = resizes or self.subject.dynamic
        if is_main and self.theirs.views and moves:  # Stock would leave them dangling.
            self.expect(outcome(lambda: self.ours.runners[key](**inputs)), ("raised", RuntimeError))
            return
        self.both(lambda side: side.runners[key](**inputs), not self.subject.stateful)
        if is_main:
            self.defined, self.allocated = {*self.ends}, True
        if self.random.random() < 0.5:
            self.ours.runners.clear()
            self.theirs.runners.clear()

    def collect(self):
        """Ours goes into a cycle, and comes back from a finalizer. Stock's would be closed."""
        Returning(self.ours)
        gc.collect()

    def read_in_threads(self):
        found = {}

        def read(index):
            found[index] = outcome(self.ours.it.get_tensor, index)

        threads = [threading.Thread(target=read, args=[index]) for index in self.defined]
        for thread in threads:
            thread.start()
        for thread in threads:
            thread.join()
        for index in self.defined:
            self.expect(found[index], outcome(self.theirs.it.get_tensor, index))

    def reenter(self):
        """A handler makes a whole inference within a read, which gives the old or the new value."""
        if self.theirs.views or self.theirs.runners or self.defined != {*self.ends}:
            return
        details, index = self.an_input(), self.random.choice(self.ends)
        values = self.values(details, self.shape_for(details))

        def infer(side):
            side.it.resize_tensor_input(details["index"], values.shape)
            side.it.allocate_tensors()
            side.it.set_tensor(details["index"], values)
            side.it.invoke()

        def read(side):
            return outcome(side.it.get_tensor, index)

        before = read(self.theirs)
        reached, found = self.break_in(lambda: read(self.ours), lambda: infer(self.ours))
        if reached:
            infer(self.theirs)
        self.expect(found, before, read(self.theirs))


class Returning:
    def __init__(self, side):
        self.side, self.state, self.cycle = side, vars(side).copy(), self
        vars(side).clear()

    def __del__(self):
        vars(self.side).update(self.state)


def main(resolver, first, seeds, seconds=0):
    module, end = load(resolver), time.monotonic() + float(seconds)
    failures = []
    threading.excepthook = sys.unraisablehook = failures.append
    sys.setswitchinterval(1e-5)
    gc.freeze()  # Collections are then quick.
    for done in count():
        if done >= int(seeds) and time.monotonic() > end:
            break
        print("seed", int(first) + done, flush=True)
        Walk(module, int(first) + done).run()
        assert not failures, failures
    print(f"no difference in {done} seeds, {done * STEPS} steps")


if __name__ == "__main__":
    main(*sys.argv[1:])
