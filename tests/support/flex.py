"""Makes small models with Flex ops, and runs rewritten ones."""

import numpy as np
from ai_edge_litert.interpreter import Interpreter, OpResolverType
from flatbuffers import flexbuffers

from resolver_gen.flex.attributes import _node_def
from resolver_gen.flex.rewrite import Rewrite
from resolver_gen.model.reader import read_model
from support.needs import require
from support.tool import ROOT, run

RESOLVERS = OpResolverType.AUTO, OpResolverType.BUILTIN_WITHOUT_DEFAULT_DELEGATES
QUIET = {"TF_CPP_MIN_LOG_LEVEL": "3"}


def flex_python():
    python = ROOT / "build/flex/bin/python"
    require((ROOT / "build/flex/complete").exists(), "scripts/make_flex.sh")
    return str(python)


def generate(python, script, folder, *arguments):
    run(python, ROOT / "tests/flex" / script, folder, *arguments, env=QUIET)
    return folder


def flex(g, op, inputs, outputs=None, name=None, **attributes):
    """Add a Flex node. Its attributes are flags or integers."""
    definition = _node_def()(op=op.encode())
    for key, value in attributes.items():
        kind = "b" if isinstance(value, bool) else "i"
        definition.attr.add(key=key.encode(), value={kind: value})
    builder = flexbuffers.Builder()
    with builder.Vector():
        builder.String(op)
        builder.String(definition.SerializeToString().decode())
    return g.custom(f"Flex{op}", inputs, outputs, name=name, raw=bytes(builder.Finish()))


def rewrite(content):
    return Rewrite(read_model(content, "model.tflite", "model.tflite"))


def rewritten(content):
    done = rewrite(content)
    assert {place: str(why) for place, why in done.refusals.items()} == {}
    assert b"Flex" not in done.content().replace(b"Flex ops rewritten", b"")
    return done.content()


def interpreters(content):
    """With XNNPACK, and without."""
    for resolver in RESOLVERS:
        yield Interpreter(model_content=content, experimental_op_resolver_type=resolver)


def assert_same(found, wanted, tolerance=1e-5):
    assert found.shape == wanted.shape
    if wanted.dtype.kind in "fc":
        assert found.dtype == wanted.dtype
        np.testing.assert_allclose(found, wanted, rtol=tolerance, atol=tolerance)
    else:
        assert found.tolist() == wanted.tolist()
