"""Records all that a caller can see of some calls, so that two implementations can be compared."""

import os
import warnings

import numpy as np


class _Rounded:
    """Stock for Windows is another compiler's build, which rounds in its own way."""

    def __init__(self, values):
        self.values = values.copy()

    def __eq__(self, other):
        return np.allclose(self.values, other.values, rtol=1e-4, atol=1e-5, equal_nan=True)

    def __repr__(self):
        return repr(self.values.tolist())


def described(value):
    """Plain data that is equal only where types, order, flags and bits are."""
    if isinstance(value, np.ndarray):
        content = described(value.tolist()) if value.dtype == object else value.tobytes()
        content = _Rounded(value) if os.name == "nt" and value.dtype == np.float32 else content
        flags = {flag: value.flags[flag] for flag in ("WRITEABLE", "OWNDATA", "C_CONTIGUOUS")}
        return type(value), value.dtype, value.dtype.type, value.shape, flags, content
    if isinstance(value, np.generic):
        return type(value), value.tobytes()
    if isinstance(value, dict):
        return type(value), [(described(key), described(item)) for key, item in value.items()]
    if isinstance(value, list | tuple):
        return type(value), [*map(described, value)]
    if value is None or isinstance(value, int | float | str | bytes | type):
        return type(value), value
    return type(value).__name__


class Transcript(list):
    def __call__(self, function, /, *arguments, **keywords):
        """Make a call. Note its result or the type of its exception, and its warnings."""
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            try:
                outcome = described(function(*arguments, **keywords))
            except Exception as error:
                outcome = "raised", type(error)
        label = f"{len(self)}: {function.__name__} {arguments!r:.200} {keywords!r:.200}"
        # A filter matches the start of a warning. The rest is in our own words.
        self.append((label, (outcome, [(w.category, str(w.message)[:110]) for w in caught])))

    def value(self, value):
        self.append((f"{len(self)}: a value", described(value)))

    def differences(self, wanted):
        return [
            f"call {label}\n{_from_the_first_difference(repr(theirs), repr(ours))}"
            for (_, ours), (label, theirs) in zip(self, wanted, strict=True)
            if ours != theirs
        ]


def _from_the_first_difference(theirs, ours):
    differing = (
        at for at, pair in enumerate(zip(theirs, ours, strict=False)) if pair[0] != pair[1]
    )
    start = max(0, next(differing, 0) - 100)
    return f"  stock: {theirs[start:]:.600}\n  ours:  {ours[start:]:.600}"
