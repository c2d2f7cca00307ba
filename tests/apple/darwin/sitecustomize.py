"""Makes a Python for aarch64 Linux say that it is on a Mac, and lack what a Mac's lacks."""

import ctypes.util  # noqa: F401 (it chooses its ways by the system, as does the next)
import os
import sys
import sysconfig

sysconfig.get_config_vars()
_UNAME = os.uname_result(("Darwin", "mac", "24.0.0", "", "arm64"))
os.uname = lambda: _UNAME
del os.memfd_create, os.sched_getaffinity
sys.platform = "darwin"
sys.executable = os.path.join(os.environ["DARWIN_ROOT"], "python")
