"""Stands in for adb and a device. `device.json`, in the folder `$DEVICE`, describes them.

As on Android 6, a shell's lines end in CR LF, and its exit code is lost.
"""

import json
import os
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

FOLDER = Path(os.environ["DEVICE"])
DEVICE = json.loads((FOLDER / "device.json").read_text())


def local(text):
    return text.replace("/data/local/tmp", str(FOLDER / "storage"))


def shell(line):
    if line == "getprop":
        said = "".join(f"[{name}]: [{value}]\n" for name, value in DEVICE["properties"].items())
    else:
        # This kernel would not find Android's loader by itself.
        line = local(line).replace("./runner", f"test -x runner && {shlex.join(DEVICE['runner'])}")
        line = line.replace("; echo status", f"{DEVICE['after_a_run']}; echo status")
        said = subprocess.getoutput(line) + "\n"
    print(said.replace("\n", "\r\n"), end="")


def copy(source, target):
    if DEVICE["is_full"] and target.endswith("calls"):
        sys.exit("adb: error: failed to copy: remote No space left on device")
    (shutil.copytree if os.path.isdir(source) else shutil.copyfile)(source, target)


match sys.argv[1:]:
    case ["devices"]:
        lines = (f"{serial}\t{state}\n" for serial, state in DEVICE["attached"].items())
        print("* daemon started successfully\nList of devices attached\n" + "".join(lines))
    case ["-s", serial, *_] if DEVICE["attached"].get(serial) != "device":
        sys.exit(f"adb: device '{serial}' not found")
    case ["-s", _, "shell", line]:
        shell(line)
    case ["-s", _, "push" | "pull", source, target]:
        copy(local(source), local(target))
    case _:
        sys.exit("adb: unknown command")
