import pytest
import yaml
from hypothesis import given, reject, settings
from hypothesis import strategies as st

from playscope_engine.exporting import Unplaced, ini_file, yaml_values
from playscope_engine.exporting.yaml_file import YamlFile
from playscope_engine.model import paths
from playscope_engine.model.paths import MISSING
from playscope_engine.model.values import same

CASES = [
    ("a:   1  # why\nb: 2\n", "a", 5, "a:   5  # why\nb: 2\n"),
    ("a: 'x'\n", "a", "y", "a: 'y'\n"),
    ("a: x\n", "a", "{{ b }}", 'a: "{{ b }}"\n'),
    ("a: x\n", "a", "yes", "a: 'yes'\n"),
    ("a:\nb: 2", "a", 1, "a: 1\nb: 2"),
    ("a:  # none\nb: 2", "a", 1, "a: 1  # none\nb: 2"),
    ("a: 1", "b", 2, "a: 1\nb: 2"),
    ("a: 1\r\nb: 2\r\n", "c", "x\ny\n", "a: 1\r\nb: 2\r\nc: |\r\n  x\r\n  y\r\n"),
    ("a: | # text\n  x\n  y\n\n# next\nb: 2\n", "a", "z", "a: z # text\n\n# next\nb: 2\n"),
    ("a: one\n  two # end\nb: 2\n", "a", "z", "a: z # end\nb: 2\n"),
    ("a: x # c\n", "a", "p\nq", "a: |- # c\n  p\n  q\n"),
    ("é: {b: 1, c: [1, 2]} # c\n", "é.c[1]", "x, y", "é: {b: 1, c: [1, 'x, y']} # c\n"),
    ("a: {b: 1, c: 2}\n", "a.b", MISSING, "a: {c: 2}\n"),
    ("a: {b: 1, c: 2}\n", "a.c", MISSING, "a: {b: 1}\n"),
    ("a:\n  b: 1\nc: 2\n", "a.b", MISSING, "a: {}\nc: 2\n"),
    ("a:\n  b: 1 # b\n  c: 2 # c\n", "a", {"b": 1, "d": 3}, "a:\n  b: 1 # b\n  d: 3\n"),
    ("a:\n- x # x\n- y\n", "a", ["x", "z", "w"], "a:\n- x # x\n- z\n- w\n"),
    ("a:\n  - b: 1\n    c: 2\n", "a[0].b", MISSING, "a:\n  - c: 2\n"),
    ("a:\n  - 1\nb: 2\n", "a", 7, "a: 7\nb: 2\n"),
    ("a: 1\nb: 2\na: 3\n", "a", MISSING, "b: 2\n"),
    ("a: 1\na: 3\n", "a", 4, "a: 1\na: 4\n"),
    ("d: &d {x: 1}\na:\n  <<: *d\n", "a.x", 2, "d: &d {x: 1}\na:\n  <<: *d\n  x: 2\n"),
    ("d: &d {x: 1}\na: *d\n", "a.x", 2, "d: &d {x: 1}\na: {x: 2}\n"),
    ("a: &p 1\nb: *p\n", "a", 2, "a: &p 2\nb: *p\n"),
    ("---\n# nothing\n", "a.b", 1, "---\n# nothing\na: {b: 1}\n"),
    ("a: !vault |\n  123\nb: 1\n", "b", 2, "a: !vault |\n  123\nb: 2\n"),
    ("a: x\n", "a", yaml_values.Tagged("!unsafe", "{{ x }}"), 'a: !unsafe "{{ x }}"\n'),
    ('{\n\t"a": 1\n}', "b", ["é", None], '{\n\t"a": 1,\n\t"b": ["é", null]\n}'),
    ("{}\n", "a", True, '{"a": true}\n'),
    ('{"a": 1}\n', "a", MISSING, "{}\n"),
    ("a:\n  80: x\n", "a[80]", "y", "a:\n  80: y\n"),
]


@pytest.mark.parametrize(("before", "path", "value", "after"), CASES)
def test_only_the_value_changes(before, path, value, after):
    file = YamlFile(before)
    file.put(paths.parse(path), value)
    assert file.text == after
    assert file.changed_aliases == ("&p" in before)


@pytest.mark.parametrize(
    ("text", "path"), [("d: &d {x: 1}\na:\n  <<: *d\n  y: 1\n", ("a", "x")), ("a: &p 1\nb: *p\n", ("a",))]
)
def test_what_others_depend_on_is_not_removed(text, path):
    with pytest.raises(Unplaced):
        YamlFile(text).put(path, MISSING)


SCALARS = st.none() | st.booleans() | st.integers() | st.text("ab #:-'\"{}[],\n\té\x1b", max_size=8)
KEYS = st.sampled_from(["a", "b", "c d", "no", 1])
VALUES = st.recursive(
    SCALARS,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(KEYS, inner, max_size=3),
    max_leaves=6,
)


@settings(max_examples=150, derandomize=True, deadline=None)
@given(VALUES, VALUES, st.sampled_from([False, None, True]), st.sampled_from(["\n", "\r\n"]))
def test_any_value_replaces_any_other(old, new, flow, newline):
    body = yaml.safe_dump({"v": old, "z": 0}, default_flow_style=flow, sort_keys=False, allow_unicode=True)
    file = YamlFile(f"# top\n{body}# end\n".replace("\n", newline))
    file.put(("v",), new)
    assert same(yaml.safe_load(file.text), {"v": new, "z": 0})
    assert file.text.startswith("# top") and file.text.endswith(f"# end{newline}")


@settings(max_examples=150, derandomize=True, deadline=None)
@given(
    st.dictionaries(KEYS, VALUES, min_size=1),
    st.dictionaries(KEYS, VALUES | st.just(MISSING), min_size=2),
    st.sampled_from([False, None, True]),
)
def test_keys_put_together_give_the_text_that_one_by_one_gives(old, values, flow):
    body = yaml.safe_dump(old, default_flow_style=flow, sort_keys=False, allow_unicode=True)
    together, in_turn = (YamlFile(f"# top\n{body}# end\n") for _ in range(2))
    for name, value in values.items():
        in_turn.put((name,), value)
    try:
        together.put_together((), values)
    except Unplaced:
        reject()
    assert together.text == in_turn.text


def test_keys_put_together_cost_one_reading(monkeypatch):
    file = YamlFile("".join(f"v{n}: {n} # {n}\n" for n in range(6)))
    read, load = [], yaml_values.load
    monkeypatch.setattr(yaml_values, "load", lambda text: read.append(text) or load(text))
    file.put_together((), {"v0": MISSING, "v1": "one", "v2": MISSING, "v3": MISSING, "new": [1], "v5": 6})
    assert file.text == "v1: one # 1\nv4: 4 # 4\nv5: 6 # 5\nnew: [1]\n"
    assert [text for text in read if "#" in text] == [file.text]


def test_ini_lines():
    line = "web1  a=1 b='x y' # note\r\n"
    assert ini_file.with_host_variable(line, "b", "5") == "web1  a=1 b=\"'5'\" # note\r\n"
    assert ini_file.with_host_variable(line, "a", MISSING) == "web1 b='x y' # note\r\n"
    assert ini_file.with_host_variable("web1:22\n", "ansible_port", 2) == "web1:22 ansible_port=2\n"
    assert ini_file.with_group_variable("a = 1\r\n", {"b": True}) == "a = {'b': True}\r\n"
