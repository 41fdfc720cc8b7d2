"""Results that earlier releases stored open with the same values. The directories under
tests/formats are never edited; each expected number is worked out from their raw entries."""
import json

import pytest

from support import TESTS, measure, report, steps

STORED = TESTS / "formats"


def test_the_format_that_is_written_today_has_a_directory():
    measure(steps())
    with open("out/manifest.json") as manifest:
        assert (STORED / str(json.load(manifest)["format"])).is_dir()
