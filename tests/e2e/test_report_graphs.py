"""Call graphs and flame graphs, read back by Graphviz and by an XML parser."""

import json
import random
import re
from xml.etree import ElementTree

import pytest

from support.folded import write_folded
from support.needs import need_tools

pytestmark = pytest.mark.sanitize

SVG = "{http://www.w3.org/2000/svg}"

ODD_NAMES = [
    b"less<than>&amp more",
    b"say \"hi\" 'there'",
    b"back\\slash\\N\\",
    b"\x1b[31mred\x1b]0:title\x07",
    b"bad\xff\xfebytes\xc2",
    b"</script><script>alert(1)</script>]]>",
    b"Less::operator()(int) const",
    "\u202eevil \uffff 漢字".encode(),
    b"long_" + b"x" * 20000,
    b"nest" + b"<a" * 5000 + b">" * 5000,
]


def graph_of(sonde, stacks, *flags):
    """The labels of nodes by name, and the attributes of edges by their ends."""
    need_tools("dot")
    source = sonde.run("export", write_folded(sonde, stacks), "-f", "dot", *flags).stdout
    graph = json.loads(sonde.execute("dot", "-Tdot_json", input=source).stdout)
    labels = [node["label"].split("\\n") for node in graph["objects"]]
    edges = {(labels[e["tail"]][0], labels[e["head"]][0]): e for e in graph.get("edges", [])}
    return {label[0]: " ".join(label[1:]) for label in labels}, edges


def shares(edges):
    return {ends: edge["label"].strip() for ends, edge in edges.items()}


def boxes_of(svg):
    """Each box's tooltip and rectangle."""
    groups = ElementTree.fromstring(svg).iter(f"{SVG}g")
    return [(g.find(f"{SVG}title").text, g.find(f"{SVG}rect").attrib) for g in groups]


def test_edges_weigh_what_the_stacks_show(sonde):
    _, edges = graph_of(sonde, {"main;cheap;shared": 100, "main;costly;shared": 900})
    assert shares(edges)[("cheap", "shared")] == "10.0%"
    assert shares(edges)[("costly", "shared")] == "90.0%"


def test_recursion_counts_once_on_nodes_and_edges(sonde):
    nodes, edges = graph_of(sonde, {"main;f;f;f": 10, "main;f;g;f;g": 10})
    assert nodes["f"].startswith("100.0%") and nodes["g"].startswith("50.0%")
    assert shares(edges) == {
        ("main", "f"): "100.0%",
        ("f", "f"): "50.0%",
        ("f", "g"): "50.0%",
        ("g", "f"): "50.0%",
    }


def test_pruned_callers_are_bridged(sonde):
    stacks = {f"main;small{n};shared": 4 for n in range(50)} | {"main;big": 800}
    nodes, edges = graph_of(sonde, stacks)
    assert set(nodes) == {"main", "big", "shared"}
    assert edges[("main", "shared")]["style"] == "dashed"
    assert shares(edges)[("main", "shared")] == "20.0%"
    assert "small7" in graph_of(sonde, stacks, "--node-share", "0.3%")[0]


def test_nothing_floats_however_hard_the_graph_is_pruned(sonde):
    generator = random.Random(1)
    stacks = {
        ";".join(["main", *(f"f{generator.randrange(300)}" for _ in range(6))]): n % 17 + 1
        for n in range(1500)
    }
    nodes, edges = graph_of(sonde, stacks, "--edge-share", "5", "--max-nodes", "40")
    reached = {"main"}
    while more := {callee for caller, callee in edges if caller in reached} - reached:
        reached |= more
    assert reached == set(nodes) and len(nodes) == 40


def test_root_leaf_and_depth_choose_a_part(sonde):
    stacks = {"main;a;b;c": 50, "main;a;d": 30, "main;e;c": 20}
    assert set(graph_of(sonde, stacks, "--root", "a")[0]) == {"a", "b", "c", "d"}
    assert set(graph_of(sonde, stacks, "--leaf", "b")[0]) == {"main", "a", "b"}
    assert set(graph_of(sonde, stacks, "--depth", "1")[0]) == {"main", "a", "e"}


def test_the_print_palette_is_grey(sonde):
    profile = write_folded(sonde, {"main;a": 90, "main;b": 10})
    source = sonde.run("export", profile, "-f", "dot", "--palette", "print").stdout
    fills = re.findall(r'fillcolor="#(..)(..)(..)"', source)
    assert len(set(fills)) == 3 and all(len(set(fill)) == 1 for fill in fills)


def test_a_missing_graphviz_is_named(sonde):
    profile = write_folded(sonde, {"main": 1})
    result = sonde.run("export", profile, "-f", "graph-svg", env={"PATH": "/none"}, status=2)
    assert "graphviz" in result.stderr


def test_flame_boxes_are_as_wide_as_their_cost_and_rest_on_their_callers(sonde):
    profile = write_folded(sonde, {"main;a;c": 200, "main;a": 100, "main;b": 700})
    svg = sonde.run("export", profile, "-f", "svg").stdout
    boxes = {title.split()[0]: rect for title, rect in boxes_of(svg)}
    whole = float(boxes["all"]["width"])
    widths = [float(boxes[name]["width"]) / whole for name in ("main", "a", "b", "c")]
    assert widths == pytest.approx([1, 0.3, 0.7, 0.2], abs=0.002)
    assert boxes["c"]["x"] == boxes["a"]["x"] != boxes["b"]["x"]
    assert float(boxes["c"]["y"]) < float(boxes["a"]["y"]) < float(boxes["main"]["y"])


def test_a_very_deep_stack_is_drawn_whole(sonde):
    profile = write_folded(sonde, {";".join(f"f{n % 7}" for n in range(20000)): 1})
    assert len(boxes_of(sonde.run("export", profile, "-f", "svg").stdout)) == 20001
    assert len(sonde.json("report", profile, "--tree")["tree"]) == 20000


def test_odd_names_leave_every_output_valid(sonde):
    need_tools("dot")
    profile = write_folded(sonde, {b"main;" + name: 100 for name in ODD_NAMES})

    def output(*words):
        return sonde.run(*words, text=False).stdout.decode("utf-8")

    for words in (["export", "-f", "svg"], ["export", "-f", "graph-svg"], ["diff", profile]):
        format_flags = ["-f", "svg"] if words[0] == "diff" else []
        root = ElementTree.fromstring(output(*words, profile, *format_flags))
        text = "".join(root.itertext())
        assert not list(root.iter(f"{SVG}script"))
        assert "Less::operator()" in text and 'say "hi"' in text and "back\\slash\\N" in text

    views = [["report"], ["report", "--tree"], ["report", "--callers", "."], ["info"]]
    for words in [*views, ["annotate", ".", "-n", "0"], ["diff", profile]]:
        for width in ([], ["--width", "60"]):
            assert not re.search("[\x00-\x09\x0b-\x1f\u202e]", output(*words, profile, *width))
        assert json.loads(output(*words, profile, "--json"))
    assert "long_" + "x" * 20000 in sonde.rows(profile)
