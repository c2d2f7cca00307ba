"""Judges an app's inventory: whether each ABI has a runtime that loads, and that its code calls.

Whether a slim runtime runs the models is asked afterwards, of those that this lets through.
"""

from collections.abc import Iterable, Sequence

from resolver_gen.errors import Problem
from resolver_gen.existing.app.inventory import Inventory
from resolver_gen.existing.app.library import STOCK_NAMES, NativeLibrary
from resolver_gen.existing.compare import Findings
from resolver_gen.model.exclusions import flag_for
from resolver_gen.platforms.android import BY_ABI
from resolver_gen.platforms.java import JAVA_LIBRARIES, JNI_LIBRARY, LITERT_2_NAME
from resolver_gen.text import listed, printable

_OF_COMPILED_MODEL = ("liblitert_jni.so", "libLiteRt")
"""How the names of its JNI library and of its accelerators start."""


def abis_without_runtime(app: Inventory) -> list[str]:
    """Return the ABIs that have libraries but no runtime.

    Android installs the libraries of one ABI, so one that has any library needs the runtime.
    """
    with_one = {library.abi for library in app.runtimes if library.kind != "other"}
    return [abi for abi in app.abis if with_one and abi not in with_one]


def judge_app(app: Inventory) -> Findings:
    found = Findings()
    for library in app.libraries:
        found.warnings += [f"{printable(library.label)}: {text}" for text in library.warnings]
    for abi in abis_without_runtime(app):
        reason = f"it has libraries for {abi}, but no runtime, so the app cannot load one there"
        advice = "Pack a runtime for each ABI, or drop the others with Gradle's abiFilters."
        found.problems.append(_problem(str(app.path), reason, advice))
    for abi in app.abis:
        libraries = [library for library in app.libraries if library.abi == abi]
        for library in libraries:
            _judge_runtime(library, libraries, found)
        if any(library.kind == "slim" for library in libraries):
            _judge_imports(libraries, found)
            found.not_checked += _doubts_about_names(app, abi, {each.name for each in libraries})
    if slim := [library for library in app.runtimes if library.kind == "slim"]:
        found.not_checked += _doubts_about_compiled_model(app)
        level = max((BY_ABI[each.abi].api_level for each in slim if each.abi in BY_ABI), default=0)
        if app.min_sdk and app.min_sdk < level:
            found.warnings.append(
                f"{printable(app.path)}: its minSdkVersion is {app.min_sdk}, but a slim library "
                f"loads only from API {level}. Raise it"
            )
    return found


def _problem(label: str, reason: str, advice: str) -> Problem:
    return Problem(label, None, None, "", "", reason, advice)


def _judge_runtime(
    library: NativeLibrary, neighbours: Sequence[NativeLibrary], found: Findings
) -> None:
    start, way_out = f"{printable(library.label)}: ", f"leave it out with {flag_for(library.inner)}"
    if library.kind and library.fault:
        reason = f"Android cannot load it, since {library.fault}"
        advice = "Fetch or build that library again, and pack the app again."
        found.problems.append(_problem(library.label, reason, advice))
    elif library.kind == "other":
        whose = f"{library.product} brings" if library.product else "it holds"
        found.not_checked.append(
            f"{start}{whose} a runtime of its own, whose ops are not known. If your models do not "
            f"run on it, {way_out}"
        )
    elif library.kind == "stock":
        others = [each.name for each in neighbours if each.kind == "slim"]
        if library.abi not in BY_ABI:
            advice = f"There is no slim library for this ABI, so {way_out}"
        elif others and library.name in JAVA_LIBRARIES:
            advice = (
                f"The classes that come with it never load {listed(others)}. Build with "
                f"--library-name {library.name}"
            )
        else:
            advice = f"Put a slim library in its place, or {way_out}"
        found.not_checked.append(
            f"{start}it is a stock runtime, whose ops and versions are not known. {advice}"
        )


def _judge_imports(libraries: Sequence[NativeLibrary], found: Findings) -> None:
    """Report the libraries whose imports the slim library does not serve.

    Android binds every import at load, so one that is missing fails the whole library.
    """
    names = {library.name for library in libraries}
    for library in libraries:
        if library.kind == "slim" or library.fault or library.name.startswith(_OF_COMPILED_MODEL):
            continue
        if not library.linkage:
            if library.names_the_api and not library.kind:
                found.not_checked.append(
                    f"{printable(library.label)}: it names TFLite's API, but its imports cannot "
                    f"be read. If it calls no runtime, leave it out with {flag_for(library.inner)}"
                )
            continue
        for absent in sorted(library.linkage.needed & {*STOCK_NAMES} - names):
            reason = f"it needs {absent}, which the app lacks for {library.abi}"
            found.problems.append(
                _problem(library.label, reason, f"Build with --library-name {absent}.")
            )
        if missing := _missing_imports(library, libraries):
            more = f" and {len(missing) - 10} more" * (len(missing) > 10)
            reason = (
                f"it cannot be loaded, since it imports {', '.join(missing[:10])}{more}, which "
                "the slim library lacks"
            )
            advice = (
                "Build the slim library again with this resolver-gen. If a symbol is still "
                "missing, it is not of TFLite's C API, and that code needs the stock library."
            )
            found.problems.append(_problem(library.label, reason, advice))


def _missing_imports(library: NativeLibrary, libraries: Sequence[NativeLibrary]) -> list[str]:
    reached, by_name = {library.name: library}, {each.name: each for each in libraries}
    pending = [library]
    while pending:
        linkage = pending.pop().linkage
        needed = [
            by_name[n]
            for n in (linkage.needed if linkage else ())
            if n in by_name and n not in reached
        ]
        reached |= {each.name: each for each in needed}
        pending += needed
    del reached[library.name]
    # One that names no runtime counts on the app to have loaded one.
    sources = [*reached.values()] if any(each.kind for each in reached.values()) else libraries
    if not library.linkage or not any(each.kind == "slim" and not each.fault for each in sources):
        return []
    served = {
        name
        for each in sources
        for name in (each.linkage.exports if each.linkage else ())
        if each.kind != "slim" or name.startswith("TfLite")  # Its others only give an error.
    }
    return sorted(library.linkage.imports - served)


def _doubts_about_names(app: Inventory, abi: str, names: set[str]) -> Iterable[str]:
    """Yield a doubt for each runtime name that an ABI lacks.

    Code loads a runtime by its name, which is the same on every ABI.
    """
    start = f"{printable(app.path)}: "
    elsewhere = {each.name for each in app.runtimes if each.kind == "slim"} - names
    for name in sorted(elsewhere):
        yield (
            f"{start}whether it needs {printable(name)} for {printable(abi)}, as it has for "
            "another ABI"
        )
    if app.classes_load and not app.classes_load & names:
        name = LITERT_2_NAME if app.classes_load == {LITERT_2_NAME} else JNI_LIBRARY
        yield (
            f"{start}its Interpreter class seems to load {name}, which it lacks for "
            f"{printable(abi)}. Build with --library-name {name}"
        )


def _doubts_about_compiled_model(app: Inventory) -> Iterable[str]:
    if not any(each.kind == "slim" and each.name == LITERT_2_NAME for each in app.runtimes):
        return
    of_it = [
        each for each in app.libraries if each.name.startswith(_OF_COMPILED_MODEL) and not each.kind
    ]
    if holders := sorted({*(each.name for each in of_it), *app.compiled_model}):
        yield (
            f"{printable(app.path)}: it holds LiteRT 2's CompiledModel, in {listed(holders)}. A "
            f"slim {LITERT_2_NAME} answers that with an error. If the app uses only Interpreter, "
            "add " + " ".join(map(flag_for, holders))
        )
