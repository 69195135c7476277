import shutil

import pytest

from playscope.learn.lesson import LessonError
from playscope.learn.loader import COURSE, load_course


def refusal(path):
    with pytest.raises(LessonError) as caught:
        load_course(path)
    assert "\n" not in str(caught.value)
    return str(caught.value)


def test_every_lesson_predicts_pops_pushes_and_mends():
    lessons = load_course(COURSE)
    assert len({lesson.key for lesson in lessons}) == len(lessons) >= 14
    for lesson in lessons:
        assert lesson.steps[0].predict and lesson.steps[-1].mend, lesson.key
        typed = {command.split()[0] for step in lesson.steps for command in step.commands}
        assert {"pop", "push"} <= typed, lesson.key
        assert all(step.hints and (step.predict or step.commands) for step in lesson.steps), lesson.key


def test_host_and_variable_carry_over(example):
    (lesson,) = load_course(example)
    assert [(step.host, step.variable) for step in lesson.steps] == [
        *[("web1", "greeting")] * 3,
        (None, "language"),
    ]
    assert lesson.args == ["-i", "hosts.ini", "site.yml"]


@pytest.mark.parametrize(
    ("old", "new", "problem"),
    [
        ("predict: greeting", "perdict: greeting", "no key named 'perdict'; did you mean predict?"),
        ("title:", "titel:", "did you mean title?"),
        ("title: Whose greeting?", "title: a: b", "is not YAML: mapping values are not allowed here"),
        ("title: Whose greeting?", "title: \x1b[31m", "is not YAML: special characters"),
        ("title: Whose greeting?", "title: *nowhere", "undefined alias"),
        ("title: Whose greeting?", "title: [a]", "title must be text, not a list"),
        ("title: Whose greeting?", "title:", "title must be text, not empty"),
        ("title: Whose greeting?", "title: {{ x }}", "not a mapping; put quotes around it"),
        ("title: Whose greeting?", "title: " + "[" * 20_000, "is nested more than 10 deep"),
        ("host: web1", "host: web1\n    host: web2", "host is given twice, first on line 6"),
        ("format: 1", "format: 2", "reads lesson format 1, not 2"),
        ("format: 1", "format: 1\nplaybook: sight.yml", "did you mean site.yml?"),
        ("format: 1", "format: 1\ninventory: ../hosts.ini", "no project file named '../hosts.ini'"),
        ("format: 1", "format: 1\nargs: -e 'a=1", "args: no closing quotation"),
        ("[group_vars/web.yml,", "[group_vars/wbe.yml,", "did you mean group_vars/web.yml"),
        ("[pop host_vars/web1.yml]", "pop host_vars/web1.yml", "commands must be a list, not text"),
        ("[pop host_vars/web1.yml]", "[popp x]", "did you mean pop?"),
        ("[pop host_vars/web1.yml]", "[pop --vra x]", "pop has no option --vra"),
        ("[pop host_vars/web1.yml]", "[" + "undo, " * 101 + "]", "at most 100 items"),
        ("wins: group_vars/web.yml", "wins: play_vars", "did you mean play-vars"),
        ("push: role-defaults", "push: role-default", "did you mean role-defaults"),
        ("predict: greeting", "predict: greeting\n    wins: facts", "cannot have both predict and wins"),
        ("variable: language", "variable: a + b", "must be a name, or a path"),
        ("wins: group_vars/web.yml", "mend: Greet", "only the last step can be a mend"),
        ("  - say: Pop layers", "  - then: Pop layers", "a step needs the key say"),
        ("steps:\n", "steps:\n  - Greet\n", "a step must be a mapping, not text"),
    ],
    ids=lambda text: str(text)[:24],
)
def test_a_mistake_is_named_with_its_line(example, rewrite, old, new, problem):
    where = rewrite(old, new)
    message = refusal(example)
    assert message.startswith(f"{where}: ")
    assert problem in message


@pytest.mark.parametrize(
    ("content", "ending"),
    [
        (b"", ":1: is empty"),
        (b"- a\n", ":1: a lesson must be a mapping, not a list"),
        (b"title: x\n", ":1: a lesson needs the key format"),
        (b"format: 1\nsteps: []\n", ":2: a lesson needs at least one step"),
        (b"format: 1\ntitle: caf\xe9\n", ":2: is not UTF-8 text"),
        (b"format: 1\nsteps: &steps [*steps]\n", ":2: a step must be a mapping, not a list"),
        (b"#" * 100_001, ":1: is larger than 100,000 bytes"),
    ],
    ids=lambda text: str(text)[:24],
)
def test_a_file_that_is_no_lesson(example, content, ending):
    (example / "lesson.yml").write_bytes(content)
    assert refusal(example) == f"{example}/lesson.yml{ending}"


def test_missing_and_oversized_folders(example, tmp_path):
    assert refusal(tmp_path / "nowhere").endswith("nowhere: no such file or folder")
    assert "has no lesson.yml" in refusal(example / "project")
    (example / "project" / "link").symlink_to("nowhere")
    assert "link: is neither a file nor a folder" in refusal(example)
    (example / "project" / "link").unlink()
    with (example / "project" / "large").open("wb") as file:
        file.truncate(20_000_001)
    assert "the project may have at most" in refusal(example)
    shutil.rmtree(example / "project")
    assert refusal(example).endswith("lesson.yml:1: there is no folder named project beside this file")


def test_crlf_and_bom_change_nothing(example):
    file = example / "lesson.yml"
    clean = load_course(example)
    file.write_bytes(b"\xef\xbb\xbf" + file.read_bytes().replace(b"\n", b"\r\n"))
    assert load_course(example) == load_course(file) == clean


def test_a_folder_of_lessons_is_in_the_order_of_its_numbers(example, tmp_path):
    for name in ("10-c", "2-b", "1-a"):
        shutil.copytree(example, tmp_path / "course" / name)
    (tmp_path / "course" / "README.md").touch()
    assert [lesson.file.parent.name for lesson in load_course(tmp_path / "course")] == ["1-a", "2-b", "10-c"]
