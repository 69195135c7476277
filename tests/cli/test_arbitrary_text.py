import io

import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from playscope.cli import options
from playscope.cli.arguments import Arguments
from playscope.errors import UsageError
from playscope.format import text
from playscope_engine.api import commands, protocol
from playscope_engine.api.errors import CommandError

seeded = settings(derandomize=True, database=None, deadline=None, max_examples=200)

any_text = st.text(st.characters(exclude_categories=()), max_size=20)
console_words = [*commands.BY_NAME, *(o for c in commands.COMMANDS for o in c.options), *"'\"= \n", "--"]
command_line_words = [*options.SUBCOMMANDS, *options.FLAGS, "-e", "--", "-", "--check", "site.yml"]


def values(strings):
    return st.recursive(
        st.none() | st.booleans() | st.integers() | strings,
        lambda inner: st.lists(inner, max_size=3) | st.dictionaries(strings, inner, max_size=3),
        max_leaves=8,
    )


@seeded
@given(st.lists(st.sampled_from(console_words) | any_text, max_size=6), st.sampled_from(["", " "]))
def test_any_console_line_is_a_call_or_a_command_error(words, gap):
    line = gap.join(words)
    try:
        call = commands.parse(line)
    except CommandError as error:
        assert str(error)
    else:
        assert call.command is commands.BY_NAME.get(line.split()[0], commands.BY_NAME["python"])
        assert call.options.keys() <= call.command.options.keys()


@seeded
@given(st.text("ab -=[/:*'\"", min_size=1, max_size=10))
def test_a_quoted_name_is_read_back(name):
    call = commands.parse(f"break --hosts {commands.quote(name)} {commands.quote(name)}")
    assert (call.text, call.options) == (name, {"--hosts": name})


@seeded
@given(st.lists(st.binary(max_size=12) | st.sampled_from([b"\n", b"{}", b"[", b'{"a":', b"1}", b"\xff"])))
def test_any_bytes_are_messages_or_a_protocol_error(pieces):
    data = b"".join(pieces)
    try:
        messages = list(protocol.read_messages(io.BytesIO(data), limit=64))
    except protocol.ProtocolError:
        return
    assert len(messages) == data.count(b"\n")
    assert all(isinstance(message, dict) for message in messages)


@seeded
@given(st.lists(st.dictionaries(st.text(max_size=8), values(st.text(max_size=8)), max_size=2)), st.data())
def test_a_cut_stream_gives_its_whole_messages(messages, data):
    stream = b"".join(map(protocol.encode, messages))
    kept = stream[: data.draw(st.integers(0, len(stream)))]
    assert list(protocol.read_messages(io.BytesIO(kept))) == messages[: kept.count(b"\n")]


@pytest.mark.parametrize("data", [b"[" * 200_000 + b"\n", b"9" * 200_000 + b"\n", b"x" * 2_000_000], ids=len)
def test_deep_and_long_lines_are_refused(data):
    with pytest.raises(protocol.ProtocolError):
        list(protocol.read_messages(io.BytesIO(data), limit=1_000_000))


@seeded
@given(st.lists(st.sampled_from(command_line_words) | any_text, max_size=6))
def test_any_command_line_keeps_ansibles_words_in_order(words):
    try:
        passed = Arguments(words).ansible
    except UsageError:
        return
    remaining = iter(words)
    assert all(word in remaining for word in passed)


@seeded
@given(values(any_text))
def test_no_value_reaches_the_terminal_as_a_control_character(value):
    for shown in (text.block(value).replace("\n", ""), text.one_line(value), text.label(value)):
        assert not [c for c in shown if ord(c) < 32 or 127 <= ord(c) < 160 or 0xD800 <= ord(c) < 0xE000]


@seeded
@given(values(st.text("ab1.:#- '\"é[{", max_size=6) | st.sampled_from(["true", "No", "null", "80", "~"])))
def test_a_block_reads_back_as_the_same_yaml(value):
    assert yaml.safe_load(text.block(value)) == value
