"""The commands of docs/tutorial.md, run as they stand."""

import os
import re
import shutil

import pytest

from support.needs import need_tools


@pytest.mark.slow
def test_each_fix_enlarges_the_next_problem(sonde, repository):
    need_tools("cc", "dot")
    shutil.copytree(repository / "examples", sonde.folder / "examples")
    page = (repository / "docs" / "tutorial.md").read_text()
    script = "".join(re.findall(r"```sh\n(.*?)```", page, re.S))
    path = f"{sonde.path.parent}:{os.environ['PATH']}"
    output = sonde.execute("sh", "-ec", script, env={"PATH": path}, timeout=900).stdout

    folder = sonde.folder / "build" / "tutorial"
    reports = [sonde.json("report", folder / f"{number}.sonde") for number in (1, 2, 3, 4)]
    shares = [{row["name"]: row["share"] for row in report["rows"]} for report in reports]
    first = reports[0]["where_to_look"][0]
    assert f"wordfreq.c:{first['line']} in make_lowercase" in page
    assert "strlen" in first["source"]
    assert shares[1]["find_word"] > shares[0]["find_word"]
    assert shares[2]["rank_words"] > shares[0]["rank_words"]
    assert reports[3]["total"] < reports[0]["total"] / 3

    answers = re.findall(r"^ +\d+ [a-z]+$", output, re.M)
    assert answers == answers[:5] * 4, "a fix changed what the program prints"
    for picture in ("all-fixes.svg", "flame.svg", "calls.graph.svg", "viewer.html"):
        assert (folder / picture).stat().st_size > 0
