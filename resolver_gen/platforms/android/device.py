"""Runs a library on a phone or an emulator, with the program in `runner/`."""

import re
import secrets
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from resolver_gen.errors import InputError
from resolver_gen.platforms.android import BY_ABI, NARROW_ABIS
from resolver_gen.platforms.android.adb import Connection, connect
from resolver_gen.platforms.device import Device, Runner
from resolver_gen.platforms.java import JNI_LIBRARY
from resolver_gen.text import listed, printable


class AndroidDevice(Device):
    log_command = "adb logcat -s tflite"

    def __init__(self, wanted: bool | str) -> None:
        self._adb = connect(wanted)

    def __str__(self) -> str:
        return str(self._adb)

    @property
    def system_version(self) -> str:
        return f"API {self._adb.api_level}"

    def platform_among(self, names: Collection[str]) -> str:
        adb = self._adb
        platform, abi = BY_ABI.get(adb.abi), printable(adb.abi) or "unknown"
        if platform is None or platform.name not in names:
            advice = f"Build with --target {platform.name}" if platform else "Use a 64-bit device"
            narrow = ", which is 32-bit" * (adb.abi in NARROW_ABIS)
            built = listed(each.abi for each in BY_ABI.values() if each.name in names)
            raise InputError(
                f"--device {self}: its ABI is {abi}{narrow}, and this build is for {built}. "
                f"{advice}."
            )
        if adb.api_level < platform.api_level:
            raise InputError(
                f"--device {self}: it has API {adb.api_level}, and the library needs "
                f"{platform.api_level}. Use a newer device."
            )
        return platform.name

    @contextmanager
    def install(self, library: bytes, scratch: Path) -> Iterator[Runner]:
        local, remote = scratch / "device", f"/data/local/tmp/resolver-gen-{secrets.token_hex(8)}"
        local.mkdir()
        (local / "runner").write_bytes(BY_ABI[self._adb.abi].stored_runner.read_bytes())
        (local / JNI_LIBRARY).write_bytes(library)
        try:
            self._adb.push(local, remote)
            yield _AndroidRunner(self._adb, local, remote)
        finally:
            with suppress(InputError):  # The device may be gone, and the first error says more.
                self._adb.shell(f"rm -rf {remote}")


class _AndroidRunner(Runner):
    def __init__(self, adb: Connection, local: Path, remote: str) -> None:
        self._adb, self._local, self._remote = adb, local, remote

    def _put(self, name: str, content: bytes) -> None:
        (self._local / name).write_bytes(content)
        self._adb.push(self._local / name, f"{self._remote}/{name}")

    def load(self, model: bytes) -> None:
        self._put("model", model)

    def run(
        self, calls: bytes, threads: int, timing_milliseconds: int, timeout: float
    ) -> tuple[bytes, float | None]:
        self._put("calls", calls)
        # Before Android 7, adb does not pass the exit code on.
        said = self._adb.shell(
            f"cd {self._remote} && chmod 755 runner && LD_LIBRARY_PATH={self._remote} "
            f"./runner model {threads} calls results {timing_milliseconds or ''}; echo status $?",
            timeout,
        )
        if not re.search(r"^status 0$", said, re.MULTILINE):
            raise ValueError(printable(" ".join(said.split())[-500:]))
        self._adb.pull(f"{self._remote}/results", self._local / "results")
        took = re.search(r"^nanoseconds (\d+)$", said, re.MULTILINE)
        return (self._local / "results").read_bytes(), int(took[1]) / 1e9 if took else None
