"""Starts a worker, when it is run as a script."""

import importlib
import os
import sys
from types import ModuleType

if __name__ == "__main__":
    # On `sys.path`, the modules around this folder could hide a runtime's, or be found by a build.
    own = os.path.dirname(os.path.realpath(__file__))
    sys.path[:] = [folder for folder in sys.path if os.path.realpath(folder) != own]
    package = sys.modules["_worker"] = ModuleType("_worker")
    package.__path__ = [os.path.dirname(__file__)]
    importlib.import_module("_worker.supervisor").serve()
    os._exit(0)
