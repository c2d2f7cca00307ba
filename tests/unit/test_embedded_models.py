"""Models as firmware projects embed them, beyond a plain C array."""

import pytest
from support.models import add

from resolver_gen import InputError
from resolver_gen.model.sources import open_models

MODEL = add()
ROWS = [MODEL[start : start + 12] for start in range(0, len(MODEL), 12)]
LIST = "".join(", ".join(f"0x{byte:02x}" for byte in row) + ",\n" for row in ROWS)
STRINGS = "".join('"' + "".join(f"\\x{byte:02x}" for byte in row) + '"\n' for row in ROWS)
FIRST, _, REST = LIST.partition("\n")
INCLUDING = '#include "net.h"\nalignas(16) const char g[] = {\n#include "%s"\n};\n'
FORMS = {
    "bare.inc": {"bare.inc": f"// Generated.\n{LIST}"},
    "strings.inc": {"strings.inc": STRINGS},
    "braces.cc": {"braces.cc": f"const char g[] = {{\n{STRINGS}}};"},
    "including.cc": {"including.cc": INCLUDING % "data\\a.txt", "data/a.txt": LIST},
    "included_strings.cc": {"included_strings.cc": INCLUDING % "a.inc", "a.inc": STRINGS},
    "in_parts.cc": {
        "in_parts.cc": INCLUDING % 'a.inc"\n#include "b.inc',
        "a.inc": FIRST,
        "b.inc": REST,
    },
    "list.py": {"list.py": f"SIZES = [1, 2]\nNET = bytearray([  # It's (data).\n{LIST}])"},
    "tuple.py": {"tuple.py": f'"""[1]"""\nNET = bytes((\n{LIST}))'},
    "bytes.py": {"bytes.py": f"raise SystemExit\nNET = {MODEL!r}"},
    "joined.py": {"joined.py": "NET = (\n" + "".join(f"  {row!r}  # x\n" for row in ROWS) + ")"},
    "continued.py": {"continued.py": "NET =\\\n" + "\\\n".join(map(repr, ROWS))},
}


@pytest.mark.parametrize(
    ("encoding", "line_end"), [("utf-8", "\n"), ("utf-8-sig", "\r\n"), ("utf-16", "\r\n")]
)
@pytest.mark.parametrize("name", FORMS)
def test_each_form_gives_the_model_however_it_was_saved(save, tmp_path, name, encoding, line_end):
    for path, text in FORMS[name].items():
        save(text.replace("\n", line_end).encode(encoding), path)
    assert [model.data for model in open_models(tmp_path / name)] == [MODEL]


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("a.cc", INCLUDING % "gone.inc", "includes 'gone.inc'"),
        ("a.cc", INCLUDING % "a.cc", "no array in it"),
        ("a.inc", LIST.replace("0x00,\n", "oops,\n", 1), "'oops' on line"),
        ("a.py", f"NET = [{LIST}", "cut short"),
        ("a.py", "NET = b'\\xZZ'", "not a valid bytes literal"),
        ("a.py", "NET = [1, 2]", "no array in it"),
    ],
    ids=range(6),
)
def test_what_is_no_model_is_explained(save, name, text, cause):
    with pytest.raises(InputError, match=f"{name}: .*{cause}"):
        open_models(save(text, name))
