"""Finds a device, and talks to it, through adb."""

import os
import re
import shutil
import subprocess
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from resolver_gen.errors import InputError
from resolver_gen.platforms.device import HungError
from resolver_gen.text import listed, printable

_PATIENCE_SECONDS = 600
_SDK_VARIABLES = ("ANDROID_HOME", "ANDROID_SDK_ROOT")
_ADVICE_BY_STATE = {
    "unauthorized": "Unlock it, and allow USB debugging from this computer.",
    "no permissions": "Give your user access to it, with a udev rule or the plugdev group.",
}


def _adb(*command: str, seconds: float = _PATIENCE_SECONDS) -> str:
    try:
        done = subprocess.run(
            command,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            encoding="utf-8",
            errors="replace",
            timeout=seconds,
            check=False,
        )
    except subprocess.TimeoutExpired:
        raise HungError(
            f"--device: adb gave no answer in {seconds:.0f} seconds. Check the connection."
        ) from None
    except OSError as error:
        raise InputError(
            f"{printable(command[0])}: cannot start it: {error.strerror}. Install Android's "
            "platform tools again."
        ) from None
    if done.returncode:
        said = printable(done.stdout.strip().rpartition("\n")[2][:300]).rstrip(".")
        raise InputError(
            f"--device: adb failed: {said or 'it said nothing'}. Check the device's connection "
            "and free space."
        )
    return done.stdout


@dataclass(frozen=True)
class Connection:
    adb: str
    serial: str

    def __str__(self) -> str:
        model = self._property("ro.product.model")
        return printable(f"{model} ({self.serial})" if model else self.serial)

    @cached_property
    def _properties(self) -> dict[str, str]:
        return dict(re.findall(r"^\[(.+?)\]: \[(.*)\]$", self.shell("getprop"), re.MULTILINE))

    def _property(self, name: str) -> str:
        return self._properties.get(name, "")

    @property
    def abi(self) -> str:
        """Its own. It may translate others for apps, but not for a program."""
        return self._property("ro.product.cpu.abi")

    @property
    def api_level(self) -> int:
        level = self._property("ro.build.version.sdk")
        return int(level) if level.isdecimal() else 0

    def shell(self, line: str, seconds: float = _PATIENCE_SECONDS) -> str:
        return _adb(self.adb, "-s", self.serial, "shell", line, seconds=seconds)

    def push(self, local: Path, remote: str) -> None:
        _adb(self.adb, "-s", self.serial, "push", str(local), remote)

    def pull(self, remote: str, local: Path) -> None:
        _adb(self.adb, "-s", self.serial, "pull", remote, str(local))


def connect(wanted: bool | str) -> Connection:
    """Connect to the device with that serial, or else to the only one."""
    adb = _find_adb()
    states = dict(re.findall(r"^([^\t\n]+)\t(.+)$", _adb(adb, "devices"), re.MULTILINE))
    serial = wanted if isinstance(wanted, str) else os.environ.get("ANDROID_SERIAL")
    attached = listed(map(printable, states))
    if not states:
        raise InputError(
            "--device: no device is attached. Connect a phone with USB debugging on, or start an "
            "emulator."
        )
    if not serial and len(states) > 1:
        raise InputError(f"--device: several are attached: {attached}. Name one: --device SERIAL.")
    serial = serial or next(iter(states))
    if serial not in states:
        raise InputError(f"--device {printable(serial)} is not attached. These are: {attached}.")
    if (state := states[serial].partition(" (")[0].partition(";")[0]) != "device":
        advice = _ADVICE_BY_STATE.get(state, "Reconnect it, and wait until it has started.")
        raise InputError(f"--device {printable(serial)}: adb says '{printable(state)}'. {advice}")
    return Connection(adb, serial)


def _find_adb() -> str:
    sdks = filter(None, map(os.environ.get, _SDK_VARIABLES))
    for folders in (None, *(os.path.join(sdk, "platform-tools") for sdk in sdks)):
        if adb := shutil.which("adb", path=folders):
            return adb
    raise InputError(
        "--device needs adb. Put Android's platform-tools on your PATH, or set ANDROID_HOME."
    )
