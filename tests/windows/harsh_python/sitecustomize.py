"""Hands each slim library that Python loads to harsh.c."""

import ctypes
import os

_HARSH, _load = ctypes.CDLL(os.environ["HARSH_DLL"]), ctypes.CDLL.__init__


def _load_and_watch(self, name, *arguments, **options):
    _load(self, name, *arguments, **options)
    if "libslim_" in str(name):
        _HARSH.watch(ctypes.c_void_p(self._handle))


ctypes.CDLL.__init__ = _load_and_watch
