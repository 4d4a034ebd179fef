"""Files that earlier releases wrote open whole.

The program behind profile-v1.sonde calls serve() ten times, under two labels in turn, and each call
keeps 1,000 bytes.
"""

import pytest

pytestmark = pytest.mark.sanitize


def test_a_profile_of_version_1_opens_whole(sonde, repository):
    profile = repository / "tests" / "data" / "profile-v1.sonde"
    info = sonde.json("info", profile)
    assert (info["command"], info["engine"]) == ("./sample", "perf")
    assert (info["stacks"], info["whole_stacks"]) == (29, 29)
    assert sonde.json("report", profile, "--metric", "cpu")["samples"] == 19
    assert sonde.json("report", profile, "--metric", "off-cpu")["samples"] == 26

    leaked = sonde.rows(profile, "--metric", "leaked")
    assert (leaked["serve"]["self"], leaked["serve"]["calls"]) == (10000, 10)
    by_request = sonde.rows(profile, "--metric", "allocations", "--by", "label:request")
    assert sorted(row["total"] for row in by_request.values()) == [5, 5]
    assert "i < 3000000" in sonde.run("annotate", "spin", profile).stdout
