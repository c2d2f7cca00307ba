"""A slim interpreter as a wheel for each system, which stands in for the stock package."""

from dataclasses import dataclass

from resolver_gen.backends import Format, option


@dataclass(frozen=True)
class WheelOptions:
    wheel_name: str | None = option(
        "Wheel: ai-edge-litert (the default), tflite-runtime or tensorflow.", "NAME"
    )
    clean: bool = option("Wheel: remove earlier wheels of that name for the same system.")


FORMAT = Format("wheel", f"{__name__}.backend:WheelBackend", "dist", options=WheelOptions)
