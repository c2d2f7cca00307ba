"""Raises the `minSdkVersion` of an AAR's manifest, which is plain XML there."""

from xml.dom import minidom
from xml.parsers.expat import ExpatError

MANIFEST = "AndroidManifest.xml"
_ANDROID, _ATTRIBUTE = "http://schemas.android.com/apk/res/android", "minSdkVersion"


def with_min_sdk(manifest: bytes, level: int) -> tuple[bytes, str] | None:
    """Return the new manifest and the old level, if that is lower. Bad XML is a `ValueError`."""
    try:
        document = minidom.parseString(manifest)
    except ExpatError as error:
        raise ValueError(error) from None
    root = document.documentElement
    assert root
    if not (found := root.getElementsByTagName("uses-sdk")):
        root.insertBefore(document.createElement("uses-sdk"), root.firstChild)
        found = root.getElementsByTagName("uses-sdk")
    old = found[0].getAttributeNS(_ANDROID, _ATTRIBUTE) or "1"
    if not old.isdecimal() or int(old) >= level:  # A preview's name stands for a new level.
        return None
    root.setAttribute("xmlns:android", _ANDROID)
    found[0].setAttributeNS(_ANDROID, f"android:{_ATTRIBUTE}", str(level))
    return document.toxml(encoding="utf-8"), old
