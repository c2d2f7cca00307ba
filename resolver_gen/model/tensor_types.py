"""The schema's tensor types, by number. A test compares shipped code's tables with these."""

TYPES = (
    "float32", "float16", "int32", "uint8", "int64", "string", "bool", "int16", "complex64", "int8",
    "float64", "complex128", "uint64", "resource", "variant", "uint32", "uint16", "int4",
    "bfloat16", "int2", "uint4", "float8_e4m3fn", "float8_e5m2",
)  # fmt: skip
QUANTIZED = ("int8", "uint8", "int4", "uint4", "int2")
PACKED_BITS = {"int4": 4, "uint4": 4, "int2": 2}
