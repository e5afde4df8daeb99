"""Other libraries' objects open only under the version that stored them."""

import os

import pytest


def minor(version):
    return tuple(map(int, version.split(".")[:2]))


def skip_unless(is_testable, reason):
    """Skip, except in the run of CI that installs the fixtures' own versions, where nothing may skip."""
    if not is_testable:
        (pytest.fail if os.environ.get("WEIGHTKIT_REQUIRE_FIXTURES") else pytest.skip)(reason)
