"""Reads a Flex node's attributes. Its options are a FlexBuffers list of its op and its NodeDef."""

from collections.abc import Collection
from functools import cache
from typing import Any

from flatbuffers import flexbuffers
from google.protobuf import descriptor_pb2, message_factory, text_format

from resolver_gen.flex.graph import Node, RefusalError

Attributes = dict[str, Any]

# The fields of TensorFlow's messages that rules read. Any other kind of value is read as None.
_MESSAGES = """
name: "node_def.proto"
message_type {
  name: "NodeDef"
  field { name: "op" number: 2 type: TYPE_BYTES }
  field { name: "attr" number: 5 label: LABEL_REPEATED type_name: "Entry" }
}
message_type {
  name: "Entry"
  field { name: "key" number: 1 type: TYPE_BYTES }
  field { name: "value" number: 2 type_name: "AttrValue" }
}
message_type {
  name: "AttrValue"
  field { name: "list" number: 1 type_name: "ListValue" }
  field { name: "s" number: 2 type: TYPE_BYTES }
  field { name: "i" number: 3 type: TYPE_INT64 }
  field { name: "f" number: 4 type: TYPE_FLOAT }
  field { name: "b" number: 5 type: TYPE_BOOL }
  field { name: "type" number: 6 type: TYPE_INT32 }
}
message_type {
  name: "ListValue"
  field { name: "i" number: 3 label: LABEL_REPEATED type: TYPE_INT64 }
}
"""


@cache
def _node_def() -> Any:
    description = text_format.Parse(_MESSAGES, descriptor_pb2.FileDescriptorProto())
    return message_factory.GetMessages([description])["NodeDef"]


def attributes_of(node: Node, known: Collection[str]) -> Attributes:
    """Return a node's attributes, or refuse one that is not known.

    Those that start with an underscore are notes for TensorFlow's optimizers.
    """
    try:
        serialized = flexbuffers.GetRoot(bytes(node.stored.customOptions)).AsVector[1].AsStringBytes
        definition = _node_def().FromString(bytes(serialized))
    except Exception:  # FlexBuffers raises whatever reading other bytes leads to.
        raise RefusalError("its attributes cannot be read", "Convert the model again.") from None
    found = {entry.key.decode(errors="replace"): _plain(entry.value) for entry in definition.attr}
    for name in sorted(found.keys() - {*known}):
        if not name.startswith("_"):
            raise RefusalError(f"its rule does not know the attribute '{name}'")
    return found


def _plain(value: Any) -> Any:
    for field, content in value.ListFields():
        if field.name == "list":
            return [*content.i]
        return content.decode(errors="replace") if field.name == "s" else content
    return None
