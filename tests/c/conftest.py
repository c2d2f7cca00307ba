from functools import cache

import pytest

import resolver_gen
from resolver_gen import Target

_HERE = Target()


@pytest.fixture(scope="session")
def sdk(tmp_path_factory):
    """Build an SDK for some models, without validation, and give its folder. Tests share it."""

    @cache
    def build(contents, **options):
        folder = tmp_path_factory.mktemp("sdk")
        paths = [folder / f"{number}.tflite" for number in range(len(contents))]
        for path, content in zip(paths, contents, strict=True):
            path.write_bytes(content)
        resolver_gen.build(paths, folder / "sdk", format="c", validation=None, **options)
        return folder / "sdk"

    def sdk(*contents, xnnpack=True, target=_HERE, custom_ops=(), keep_all_types=False):
        return build(
            contents,
            xnnpack=xnnpack,
            target=target,
            custom_ops=tuple(custom_ops),
            keep_all_types=keep_all_types,
        )

    return sdk
