"""Every exported function is called with NULL for each of its pointers, and for all at once."""

import re

import pytest
from support.c_programs import IN_SDK, OUR_HEADERS, SOURCES, installed, output_of, sdk_library
from support.models import chain
from support.null_calls import calls, declarations, program_of
from support.tool import run

from resolver_gen.link.formats.elf.reader import SharedObject

pytestmark = pytest.mark.slow


def test_null_is_an_error_and_no_crash(sdk, save, tmp_path):
    content = chain("Scale")
    folder, functions = sdk(content, custom_ops=["Scale"]), [*declarations()]
    exported = SharedObject((folder / IN_SDK).read_bytes()).exports
    assert {name for name, *_ in functions} == {n for n in exported if n.startswith("TfLite")}
    cases = sorted({call for function in functions for call in calls(*function)})
    source = save(program_of(cases), "all.c")
    headers = "-I", OUR_HEADERS, "-I", SOURCES
    run(installed("gcc"), *headers, source, *sdk_library(folder), "-o", tmp_path / "all")
    printed = output_of(tmp_path / "all", save(content))
    assert printed.count("== ") == len(cases) > 300
    assert re.findall(r"== (.*)\nDIED", printed) == []
