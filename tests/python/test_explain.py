"""pumice explain: its text, JSON, DOT and HTML."""

import itertools
import json
import re
from html.parser import HTMLParser

import pytest
from onnx import helper, numpy_helper

from command import pumice, pumice_json
from small_models import WEIGHTS, dense, port, save_model

HOSTILE = [
    '</title></pre><script>alert(1)</script><img src=x onerror="alert(2)">',
    '"]; evil [image="/etc/passwd"]; //\\',
    "../../up &amp; \\N {} %s",
    "red \033[31m \x9b \nline",
]


def chain(folder, names):
    """A product for each name, so that each has a kernel and the memory between them is reused."""
    values = [f"{name}{i}" for i, name in enumerate([*names, names[0]])]
    nodes = [
        helper.make_node("MatMul", [x, names[0]], [y], name)
        for name, (x, y) in zip(names, itertools.pairwise(values), strict=True)
    ]
    ports = [port(values[0], [16, 16])], [port(values[-1], [16, 16])]
    return save_model(folder, nodes, *ports, [numpy_helper.from_array(WEIGHTS[:16], names[0])])


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.attributes, self.text = set(), [], ""
        self.feed(path.read_text(encoding="utf-8"))

    def handle_starttag(self, tag, attrs):
        self.tags.add(tag)
        self.attributes += attrs

    def handle_data(self, data):
        self.text += data

    def values_of(self, attribute):
        return {value for name, value in self.attributes if name == attribute}


@pytest.fixture(scope="module")
def hostile(tmp_path_factory):
    """The folder that holds every kind of file about a model with hostile names."""
    folder = tmp_path_factory.mktemp("hostile")
    model = chain(folder, HOSTILE)
    model.write_bytes(model.read_bytes().replace(b"line", b"l\xff\xc0e"))
    files = ("--html", folder / "page.html", "--dot", folder / "graph.dot")
    (folder / "text").write_text(pumice("explain", model, *files, "--kernels", folder / "k").stdout)
    (folder / "json").write_text(pumice("explain", model, "--json").stdout)
    return folder


def test_explain_shows_fusion_and_writes_kernels(tmp_path):
    model = dense(tmp_path)
    fused = pumice_json("explain", model)
    unfused = pumice_json("explain", model, "--no-fuse", "--kernels", tmp_path / "kernels")
    assert fused["dispatches"] < unfused["dispatches"] == 3
    assert sum(file.stat().st_size > 0 for file in (tmp_path / "kernels").iterdir()) == 3


def test_explain_runs_a_dynamic_model_to_learn_its_shapes(tmp_path):
    text = pumice("explain", dense(tmp_path, rows="n")).stdout
    assert "product" in text
    assert "float32[1, 16]" in text


def test_the_memory_plan_covers_each_tensor_and_never_overlaps(hostile):
    explanation = json.loads((hostile / "json").read_text())
    kernels, memory = explanation["kernels"], explanation["memory"]
    assert [kernel["level"] for kernel in kernels] == [0, 1, 2, 3]
    assert [tensor["role"] for tensor in kernels[0]["inputs"]] == ["input", "weight"]
    lives = {use["tensor"]: (use["first_level"], use["last_level"]) for use in memory}
    assert lives == {k["outputs"][0]["id"]: (k["level"], k["level"] + 1) for k in kernels[:-1]}
    for a, b in itertools.pairwise(sorted(memory, key=lambda use: use["first_level"])):
        assert a["offset"] + a["bytes"] <= b["offset"] or b["offset"] + b["bytes"] <= a["offset"]
    assert max(use["offset"] + use["bytes"] for use in memory) <= explanation["activation_bytes"]


def test_every_form_says_why_two_products_did_not_fuse(hostile):
    kernels = json.loads((hostile / "json").read_text())["kernels"]
    (reason,) = {kernel["outputs"][0]["kept_because"] for kernel in kernels[:-1]}
    assert f"{reason}\n    0-1 1-2 2-3" in (hostile / "text").read_text()
    assert reason in Page(hostile / "page.html").text
    assert reason in (hostile / "graph.dot").read_text()


def test_names_stay_text_in_the_page(hostile):
    page = Page(hostile / "page.html")
    assert all(name in page.text for name in HOSTILE[:3])
    assert not page.tags & {"script", "img", "link", "iframe"}
    assert not any(name.startswith("on") or name == "src" for name, _ in page.attributes)
    kernels = {f"k{i}" for i in range(4)}
    assert page.values_of("href") == {f"#{kernel}" for kernel in kernels}
    assert kernels <= page.values_of("id")


def test_names_stay_text_in_the_graph(hostile):
    dot = (hostile / "graph.dot").read_text(encoding="utf-8")
    assert r"../../up &amp;amp; \\N" in dot
    outside_quotes = re.sub(r'"(\\.|[^"\\])*"', "", dot)
    assert "evil" in dot
    assert "evil" not in outside_quotes
    assert re.findall(r"k(\d) -> k(\d)", outside_quotes) == [("0", "1"), ("1", "2"), ("2", "3")]


def test_names_stay_text_in_json_and_on_a_terminal(hostile):
    kernels = json.loads((hostile / "json").read_text())["kernels"]
    assert [kernel["nodes"] for kernel in kernels[:3]] == [[name] for name in HOSTILE[:3]]
    assert "red ?[31m ?? ?l??e" in (hostile / "text").read_text()


def test_names_never_become_paths(hostile):
    written = {"model.onnx", "page.html", "graph.dot", "k", "text", "json"}
    assert {path.name for path in hostile.iterdir()} == written
    assert all(re.fullmatch(r"\w+\.txt", path.name) for path in (hostile / "k").iterdir())
