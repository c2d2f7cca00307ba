"""Static frameworks for iOS. In a folder, they come with a Swift package and a pod."""

from dataclasses import dataclass

from resolver_gen.backends import Format, option


@dataclass(frozen=True)
class XcframeworkOptions:
    pod_version: str | None = option("iOS: the version that the pod claims to be.", "VERSION")
    strippable: bool = option("iOS: let an app strip the symbols that only Flutter looks up.")


FORMAT = Format(
    "xcframework",
    f"{__name__}.backend:XcframeworkBackend",
    "TensorFlowLiteC.xcframework",
    (".xcframework",),
    XcframeworkOptions,
    library_flags=(
        "--no-xnnpack", "--no-fallback", "--keep-all-types", "--target", "--litert-version",
        "--litert-wheel", "--target-python", "--input-shape", "--reference", "--max-bytes",
        "--signature",
    ),
)  # fmt: skip
