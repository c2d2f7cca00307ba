"""A delegate that takes no node, and is there only to be shown the graph."""

import ctypes
from typing import Any

# Positions in words, which the C API fixes.
_CONTEXT_GET_PLAN, _CONTEXT_GET_NODE, _REGISTRATION_CODE = 1, 7, 5
_ALLOWS_DYNAMIC_TENSORS = 1


def builtin_codes(interpreter: Any) -> list[int]:
    """Return the op of each node that will run, in any subgraph."""
    pointer, numbers, codes = ctypes.c_void_p, ctypes.POINTER(ctypes.c_int), set()
    get_plan = ctypes.CFUNCTYPE(ctypes.c_int, pointer, pointer)
    get_node = ctypes.CFUNCTYPE(ctypes.c_int, pointer, ctypes.c_int, pointer, pointer)

    def look(context: Any, _: int) -> int:
        plan, node, registration = numbers(), pointer(), numbers()
        get_plan(context[_CONTEXT_GET_PLAN])(context, ctypes.byref(plan))
        for index in plan[1 : 1 + plan[0]]:
            found = ctypes.byref(node), ctypes.byref(registration)
            get_node(context[_CONTEXT_GET_NODE])(context, index, *found)
            codes.add(registration[2 * _REGISTRATION_CODE])
        return 0

    prepare = ctypes.CFUNCTYPE(ctypes.c_int, ctypes.POINTER(pointer), pointer)(look)
    words = (None, ctypes.cast(prepare, pointer), None, None, None, _ALLOWS_DYNAMIC_TENSORS)
    interpreter.graph_probe = (pointer * 8)(*words)
    interpreter.allocate_tensors()
    interpreter._interpreter.ModifyGraphWithDelegate(ctypes.addressof(interpreter.graph_probe))
    return sorted(codes)
