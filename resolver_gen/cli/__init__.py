"""The command line. Each command parses its arguments, calls the API and prints."""

import gc
import os
import signal
import sys
from collections.abc import Callable
from contextlib import suppress
from typing import Annotated

import typer

from resolver_gen import InputError, __version__
from resolver_gen.cli import build, check, inspect, options, size, unflex, upstream, verify
from resolver_gen.cli.config import find_config
from resolver_gen.cli.groups import GroupedHelp, flattened
from resolver_gen.cli.streams import guarded_streams

_MACOS_OPEN_MAX = 10240

app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
_COMMANDS: dict[str, Callable[..., None]] = {
    "build": build.command,
    "inspect": inspect.command,
    "verify": verify.command,
    "check": check.command,
    "size": size.command,
    "unflex": unflex.command,
}
for _name, _command in _COMMANDS.items():
    app.command(_name, cls=GroupedHelp)(flattened(_command))
app.command("upstream", hidden=True)(flattened(upstream.command))


def _show_version(wanted: bool) -> None:
    if wanted:
        print(f"resolver-gen {__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool,
        typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version."),
    ] = False,
) -> None:
    """Make a slim LiteRT interpreter, or a C++ or TFLite Micro resolver, for your models.

    `build` is the default command: resolver-gen model.tflite -o resolver.py

    With no arguments, it makes the builds in resolver-gen.toml.
    """


def _allow_many_open_files() -> None:
    """Raise the limit on open files.

    Each model stays mapped, and so open. A folder may hold more than the usual 1,024, or than
    macOS's 256.
    """
    if sys.platform != "win32":
        import resource

        usual, most = resource.getrlimit(resource.RLIMIT_NOFILE)
        # macOS has no hard limit, and refuses a soft one beyond what the kernel allows.
        for wanted in (max(usual, _MACOS_OPEN_MAX), most):
            with suppress(ValueError):
                resource.setrlimit(resource.RLIMIT_NOFILE, (wanted, most))


def _has_config() -> bool:
    try:
        return bool(find_config())
    except InputError:  # The build says what is wrong with it.
        return True


def main() -> None:
    gc.disable()  # A command makes many objects and few cycles, and is soon over.
    sys.setswitchinterval(0.0002)  # Or a thread that feeds a worker waits long for one that links.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # numpy's idle threads would spin.
    _allow_many_open_files()
    arguments = options.with_empty_serial(sys.argv[1:])
    if arguments[1:] and arguments[0] in ("-v", "--verbose") and arguments[1] in _COMMANDS:
        arguments[:2] = arguments[1::-1]
    if any(argument.startswith(upstream.FLAGS) for argument in arguments):
        arguments = ["upstream", *arguments]
    elif arguments and arguments[0] not in (*_COMMANDS, "-h", "--help", "--version"):
        arguments = ["build", *arguments]
    elif not arguments and _has_config():
        arguments = ["build"]
    # Unwinding stops the workers and removes temporary files.
    for name in ("SIGTERM", "SIGHUP", "SIGQUIT"):
        number = getattr(signal, name, None)
        if number and signal.getsignal(number) is not signal.SIG_IGN:  # As under nohup.
            signal.signal(number, lambda number, _: sys.exit(128 + number))
    try:
        with guarded_streams():
            app(arguments, prog_name="resolver-gen")
    finally:
        gc.freeze()  # Python would go through them all once more as it exits.
