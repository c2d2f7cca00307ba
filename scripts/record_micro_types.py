"""Runs the test models on TFLite Micro, and records the operand types that its kernels took."""

import json
import sys
from collections import defaultdict
from pathlib import Path

from resolver_gen.model.micro_types import RECORD, is_hybrid, signature
from resolver_gen.model.reader import read_model
from resolver_gen.scratch import scratch_folder
from resolver_gen.selection import MICRO, Runtime, objection
from resolver_gen.validate.attempts import best_attempt
from resolver_gen.validate.micro import ENGINE
from resolver_gen.validate.process import Worker
from resolver_gen.validate.scenario import main_entry

HEADING = """\
# The types that each of TFLite Micro's kernels has been seen to run, as `signature` gives them.
# scripts/record_micro_types.py makes this file.
"""


def main() -> None:
    sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests"))
    from zoo import APPS, CASES

    taken, runtime = defaultdict(set), Runtime(MICRO)
    with scratch_folder() as scratch, Worker(ENGINE, scratch) as worker:
        for build in (*(case.build for case in CASES), *APPS.values()):
            model = read_model(build(), "model", "model")
            nodes = [*model.nodes()]
            is_new = any(signature(node) not in taken[node.opcode.name] for node in nodes)
            if not is_new or any(objection(node.opcode, runtime) for node in nodes):
                continue
            if not best_attempt(worker, model, main_entry(model), any_run=True).outcome.failure:
                for node in (n for n in nodes if n.opcode.kind == "builtin" and not is_hybrid(n)):
                    taken[node.opcode.name].add(signature(node))
    rows = (f"{op} = {json.dumps(sorted(taken[op]))}\n" for op in sorted(taken) if taken[op])
    RECORD.write_text("".join([HEADING, "\n", *rows]), encoding="utf-8")


if __name__ == "__main__":
    main()
