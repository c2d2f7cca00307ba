"""The C libraries that `scripts/make_libcs.sh` unpacks, and programs that run on them."""

from dataclasses import dataclass
from pathlib import Path

from resolver_gen.link.formats.elf.reader import SharedObject
from support.c_programs import OUR_HEADERS, compiler, source_of
from support.needs import require
from support.tool import ROOT, run

LIBCS = ("musl", "glibc-2.17")


@dataclass(frozen=True)
class Libc:
    machine: str
    headers: Path
    start_files: Path
    loader: Path
    libraries: list[Path]

    @property
    def symbols(self):
        return {name for path in self.libraries for name in SharedObject(path.read_bytes()).exports}

    def program(self, name, library, folder):
        """Build `tests/c/NAME.c` with nothing of the host's, and give the command that runs it."""
        gcc, start, output = compiler(self.machine), self.start_files, folder / name
        builtin = run(gcc, "-print-file-name=include").stdout.strip()
        # Started by hand, the old loader gets copy relocations wrong, and -fPIC makes none.
        run(
            *(gcc, "-nostdinc", "-isystem", self.headers, "-isystem", builtin, "-I", OUR_HEADERS),
            *("-nostdlib", "-fPIC", "-pie", start / "Scrt1.o", start / "crti.o"),
            *(source_of(name), library, *self.libraries, *start.glob("libc_nonshared.a")),
            *(start / "crtn.o", "-Wl,--allow-shlib-undefined", "-o", output),
        )
        return [self.loader, "--library-path", f"{self.loader.parent}:{library.parent}", output]

    def static_program(self, name, archive, folder, *flags):
        """The same from an archive, with musl. With `-static-pie`, it can lie at any address."""
        gcc, start, output = compiler(self.machine), self.start_files, folder / name
        builtin = run(gcc, "-print-file-name=include").stdout.strip()
        first = start / ("rcrt1.o" if "-static-pie" in flags else "crt1.o")
        run(
            *(gcc, "-nostdinc", "-isystem", self.headers, "-isystem", builtin, "-I", OUR_HEADERS),
            *("-nostdlib", "-fPIC", *flags, first, start / "crti.o", source_of(name), archive),
            *(start / "libc.a", "-lgcc", start / "crtn.o", "-o", output),
        )
        return output


def libc(name, machine):
    root = ROOT / f"build/{name}-{machine}"
    require((root / "complete").exists(), f"{name}: run scripts/make_libcs.sh {machine}")
    if name == "musl":
        triple = f"{machine}-linux-musl"
        whole = root / "lib" / triple / "libc.so"
        return Libc(
            machine, root / "usr/include" / triple, root / "usr/lib" / triple, whole, [whole]
        )
    root /= f"{machine}-conda-linux-gnu/sysroot"
    loader = root / "lib64/ld-2.17.so"
    return Libc(
        machine, root / "usr/include", root / "usr/lib64", loader, [root / "lib64/libc.so.6"]
    )
