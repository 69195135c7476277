"""Syntax colours for a project's files."""

from __future__ import annotations

from pathlib import PurePath

from pygments.lexers import get_lexer_by_name
from pygments.token import Token
from rich.style import Style
from rich.syntax import ANSISyntaxTheme
from rich.text import Text

from playscope.format.text import visible

_MAX_LINE = 1_000
_LEXERS = {".ini": "ini", ".cfg": "ini", ".j2": "jinja", ".py": "python", ".sh": "bash", ".toml": "toml"}
_THEME = ANSISyntaxTheme(
    {
        Token: Style(),
        Token.Comment: Style(dim=True, italic=True),
        Token.Comment.Preproc: Style(color="magenta"),
        Token.Keyword: Style(color="magenta"),
        Token.Name.Tag: Style(color="blue"),
        Token.Name.Attribute: Style(color="blue"),
        Token.Name.Variable: Style(color="cyan"),
        Token.Name.Function: Style(color="magenta"),
        Token.Literal.String: Style(color="green"),
        Token.Literal.Number: Style(color="yellow"),
    }
)


def highlighted(code: str, file: str) -> list[Text]:
    """One text a line."""
    code = "\n".join(line[:_MAX_LINE] + "…" * (len(line) > _MAX_LINE) for line in visible(code).split("\n"))
    path = PurePath(file)
    is_ini = not path.suffix and any(line.startswith("[") for line in code.split("\n"))
    lexer = get_lexer_by_name("ini" if is_ini else _LEXERS.get(path.suffix, "yaml+jinja"))
    # The text stays the file's own; the lexer only says where the colours go.
    text = Text(code)
    for start, token, word in lexer.get_tokens_unprocessed(code + "\n"):
        if style := _THEME.get_style_for_token(token):
            text.stylize(style, start, start + len(word))
    return list(text.split(allow_blank=True))
