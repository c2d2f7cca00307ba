"""Breaks into a generated resolver at a chosen line or bytecode, as a signal's handler may.

It needs only the standard library, so that every Python can import it.
"""

import sys


class Interrupt(BaseException):
    pass


def interrupt():
    raise Interrupt


def break_in(call, handler, step, unit="opcode"):
    """Make a call, and run the handler before that step of the resolver's code.

    Give whether the call got so far, and its result unless the handler ended it.
    """
    steps = 0

    def trace(frame, event, _):
        nonlocal steps
        if not frame.f_code.co_filename.endswith("resolver.py"):
            return None
        frame.f_trace_opcodes = True
        if event == unit:
            steps += 1
            if steps == step + 1:
                handler()
        return trace

    sys._getframe().f_trace_opcodes = True  # CPython 3.12 wants it set before tracing starts.
    sys.settrace(trace)
    try:
        result = call()
    except Interrupt:
        result = None
    finally:
        sys.settrace(None)
    return steps > step, result
