"""Upstream's library gives its symbols a version, which programs linked against it ask for."""

import pytest
from support.c_programs import OUR_HEADERS, compiler, sdk_library
from support.machines import HOST
from support.models import add
from support.tool import run

pytestmark = pytest.mark.slow
MAIN = """
#include "tensorflow/lite/c/c_api.h"
int main(void) { return TfLiteSchemaVersion(); }
"""


def test_a_program_linked_against_upstream_starts_with_no_warning(sdk, save, tmp_path):
    script = save("VERS_1.0 { global: TfLite*; local: *; };", "version_script.lds")
    source = save("int TfLiteSchemaVersion(void) { return 0; }", "upstream/lib/upstream.c")
    library, program = source.with_name("libtensorflowlite_c.so"), tmp_path / "program"
    run(compiler(HOST), "-shared", source, f"-Wl,--version-script={script}", "-o", library)
    flags = "-I", OUR_HEADERS, *sdk_library(tmp_path / "upstream")[:2]
    run(compiler(HOST), save(MAIN, "main.c"), *flags, "-o", program)
    assert b"VERS_1.0" in program.read_bytes()
    assert run(program, env={"LD_LIBRARY_PATH": str(sdk(add()) / "lib")}, expect=3).stderr == ""
