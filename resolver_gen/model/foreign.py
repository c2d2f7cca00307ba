"""Says what a file is when it is not a model, and what to do instead."""

_CONVERT = "Convert it to .tflite first."
CUT_ZIP = "a zip archive that is cut short. Download it again."
UNKNOWN = (
    "not a TensorFlow Lite model: it lacks the TFL3 identifier. Give a .tflite or .task file, "
    "a C array, a SavedModel, a .keras file or a folder."
)
_ZIP_MEMBER = b"PK\x03\x04"
_SIGNATURES: dict[bytes | tuple[bytes, ...], str] = {
    b"version https://git-lfs": "a Git LFS pointer, not the model. Run `git lfs pull`.",
    (b"<!doctype", b"<html", b"<?xml", b"<head"): (
        "an HTML page, not the model. Download the raw file, not the page that shows it."
    ),
    b"\x89hdf": f"an HDF5 (Keras .h5) file. {_CONVERT}",
    b"gguf": "a GGUF model, which LiteRT does not run. Export the model as .tflite.",
    b"litertlm": "a LiteRT-LM bundle. Extract its .tflite sections, and give those.",
}


class CutZipError(Exception):
    def __str__(self) -> str:
        return f"it is {CUT_ZIP}"


def zip_start(head: bytes) -> int | None:
    """Return where a zip archive's first member starts.

    MediaPipe puts zeros before it, to align it.
    """
    rest = head.lstrip(b"\0")
    return len(head) - len(rest) if rest and _ZIP_MEMBER.startswith(rest[:4]) else None


def describe(head: bytes, suffix: str) -> str | None:
    """Complete the sentence "it is ...", if a file's first bytes say what it is."""
    if not head:
        return "empty. Download or export the model again."
    if zip_start(head) is not None:
        return CUT_ZIP
    start = head.removeprefix(b"\xef\xbb\xbf").lstrip().lower()
    for signature, description in _SIGNATURES.items():
        if start.startswith(signature):
            return description
    # ONNX has no magic number, but opens with its IR version and then a known field.
    if suffix == ".onnx" or (head[0] == 0x08 and head[2:3] in (b"\x12", b"\x1a", b"\x28", b"\x3a")):
        return f"an ONNX model. {_CONVERT}"
    return None
