"""Says what a file is when it is not a model, and what to do instead."""

_CONVERT = "Convert it to .tflite first."
_SIGNATURES: dict[bytes | tuple[bytes, ...], str] = {
    b"version https://git-lfs": "a Git LFS pointer, not the model. Run `git lfs pull`.",
    (b"<!doctype", b"<html", b"<?xml", b"<head"): (
        "an HTML page, not the model. Download the raw file, not the page that shows it."
    ),
    b"\x89hdf": f"an HDF5 (Keras .h5) file. {_CONVERT}",
    b"\x1f\x8b": "a gzip archive. Unpack it, and give the .tflite file inside.",
    b"pk\x03\x04": "a zip archive that is cut short. Download it again.",
    b"gguf": "a GGUF model, which LiteRT does not run. Export the model as .tflite.",
    b"litertlm": "a LiteRT-LM bundle. Extract its .tflite sections, and give those.",
}


def describe(head: bytes, suffix: str) -> str:
    """Complete the sentence "it is ...", given a file's first bytes."""
    if not head:
        return "empty. Download or export the model again."
    start = head.removeprefix(b"\xef\xbb\xbf").lstrip().lower()
    for signature, description in _SIGNATURES.items():
        if start.startswith(signature):
            return description
    # ONNX has no magic number, but opens with its IR version and then a known field.
    if suffix == ".onnx" or (head[0] == 0x08 and head[2:3] in (b"\x12", b"\x1a", b"\x28", b"\x3a")):
        return f"an ONNX model. {_CONVERT}"
    return (
        "not a TensorFlow Lite model: it lacks the TFL3 identifier. Give a .tflite or .task file, "
        "a C array, a SavedModel, a .keras file or a folder."
    )
