"""The generations of Apple's chips. An M1 counts as an A14, and an M2 as an A15."""

from resolver_gen.platforms.platform import Chip

CAPABILITIES, A12_CAPABILITY = "UIRequiredDeviceCapabilities", "iphone-ipad-minimum-performance-a12"
_KEEP_OFF = f"{A12_CAPABILITY} in the {CAPABILITIES} of Info.plist keeps an app off older ones"


def _chip(
    name: str, first_phone: str, extensions: str, probes: str, *, has_key: bool = False
) -> Chip:
    """Before iOS 15, the system knows only the older of a feature's two names."""
    needs = f"an Apple {name} chip or later, as in the {first_phone}"
    return Chip(
        name,
        (*extensions.split(),),
        tuple(f"hw.optional.{probe}" for probe in probes.split()),
        f"{needs} ({_KEEP_OFF if has_key else 'Info.plist has no key for that'})",
        f"This device's chip is too old. This build of LiteRT needs {needs}.",
    )


CHIPS = (
    Chip("A7", needs="any 64-bit Apple chip"),
    _chip("A11", "iPhone 8", "crc fp16 lor lse rdm", "arm.FEAT_LSE armv8_1_atomics", has_key=True),
    _chip(
        "A12", "iPhone XS", "fcma jscvt pauth rcpc", "arm.FEAT_FCMA armv8_3_compnum", has_key=True
    ),
    _chip("A13", "iPhone 11", "dotprod fhm flagm rcpc2 sha3", "arm.FEAT_FHM armv8_2_fhm"),
    _chip("A14", "iPhone 12", "flagm2 frintts sb", "arm.FEAT_FRINTTS"),
    _chip("A15", "iPhone 13", "bf16 i8mm", "arm.FEAT_I8MM"),
    _chip("A18", "iPhone 16", "sme", "arm.FEAT_SME"),
)
