"""One module for each API through which a runtime is called."""

from ..protocol import Json, Notify, Session
from .c import CSession
from .micro import MicroSession
from .python import PythonSession, open_interpreter
from .source import SourceSession


def open_session(engine: Json, job: Json, prepared: Notify) -> Session:
    """Load the job's model. `prepared` is called whenever a call has allocated its tensors."""
    if engine["kind"] == "micro":
        return MicroSession(engine, job, prepared)
    if engine["kind"] == "c":
        return CSession(engine, job)
    if engine["kind"] == "source":
        return SourceSession(engine)
    return PythonSession(open_interpreter(engine, job), prepared)
