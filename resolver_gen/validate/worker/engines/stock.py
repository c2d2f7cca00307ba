"""Opens the interpreter of stock LiteRT or of TensorFlow."""

import importlib
import os
from functools import cache
from pathlib import Path
from typing import Any

from ..protocol import Json

_GENAI = "ai_edge_litert.pywrap_genai_ops"


def open_stock(engine: Json, job: Json) -> Any:
    is_tensorflow = engine["kind"] == "tensorflow"
    name = "tensorflow.lite.python.interpreter" if is_tensorflow else engine["module"]
    module = importlib.import_module(name)
    kind = "AUTO" if engine["xnnpack"] else "BUILTIN_WITHOUT_DEFAULT_DELEGATES"
    registerers = []
    if not is_tensorflow:
        registerers += [importlib.import_module(_GENAI).GenAIOpsRegisterer]
    interpreter = module.InterpreterWithCustomOps(
        registerers,
        **_source(job["model"]),
        num_threads=job["threads"],
        experimental_op_resolver_type=module.OpResolverType[kind],
    )
    # Each new signature runner asks for this, and it lists every signature afresh.
    interpreter._get_full_signature_list = cache(interpreter._get_full_signature_list)
    return interpreter


def _source(path: str) -> dict[str, Any]:
    """Return the arguments with which stock opens a model.

    On Windows, LiteRT opens no path beyond ASCII.
    """
    if os.name == "nt" and not path.isascii():
        return {"model_content": Path(path).read_bytes()}
    return {"model_path": path}
