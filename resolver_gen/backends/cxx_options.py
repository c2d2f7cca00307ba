"""The options that the C++ and the Micro format share."""

from dataclasses import dataclass

from resolver_gen.backends import option


@dataclass(frozen=True)
class CxxOptions:
    namespace: str | None = option("C++ and Micro: a namespace such as app::ops.", "NAME")
    tflite_path: str | None = option(
        "C++ and Micro: the include prefix. [default: tensorflow/lite]", "PREFIX"
    )
