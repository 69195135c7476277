"""Shell completion scripts, made from the command line's tables. Other words complete as files."""

from __future__ import annotations

import shlex

from playscope.cli.options import (
    ANSIBLE_SWITCHES,
    ANSIBLE_VALUE_OPTIONS,
    FLAGS,
    SHELLS,
    SUBCOMMANDS,
    flags_of,
)

_BASH = """\
_playscope() {{
    local word=${{COMP_WORDS[COMP_CWORD]}} command= each options
    for each in "${{COMP_WORDS[@]:1:COMP_CWORD-1}}"; do
        case $each in {any_subcommand}) command=$each; break ;; esac
    done
    case ${{command:-run}} in
{option_cases}
    esac
    COMPREPLY=()
    if [[ $word == -* ]]; then
        COMPREPLY=($(compgen -W "$options" -- "$word"))
    elif [[ $command == completion ]]; then
        COMPREPLY=($(compgen -W "{shells}" -- "$word"))
    elif ((COMP_CWORD == 1)); then
        while IFS= read -r each; do COMPREPLY+=("$each"); done < <(compgen -W "{subcommands}" -f -- "$word")
    fi
}}
complete -o default -o filenames -F _playscope playscope"""

_ZSH = """\
#compdef playscope
_playscope() {{
    local command=${{${{words[2,CURRENT-1]}}[(r)({any_subcommand})]}} options
    case ${{command:-run}} in
{option_cases}
    esac
    if [[ $PREFIX == -* ]]; then
        compadd -- ${{=options}}
    elif [[ $command == completion ]]; then
        compadd -- {shells}
    else
        ((CURRENT == 2)) && compadd -- {subcommands}
        _files
    fi
}}
if [[ $funcstack[1] == _playscope ]]; then _playscope "$@"; else compdef _playscope playscope; fi"""


def completion_script(shell: str) -> str:
    if shell == "fish":
        return _fish()
    return {"bash": _BASH, "zsh": _ZSH}[shell].format(
        any_subcommand="|".join(SUBCOMMANDS),
        subcommands=" ".join(SUBCOMMANDS),
        shells=" ".join(SHELLS),
        option_cases="\n".join(
            f'        {name}) options="{" ".join(_options(name))}" ;;' for name in SUBCOMMANDS
        ),
    )


def _options(name: str) -> list[str]:
    ansible = [*ANSIBLE_SWITCHES, *ANSIBLE_VALUE_OPTIONS] if SUBCOMMANDS[name].takes_ansible_args else []
    return [*(flag.name for flag in flags_of(name)), "--help", "--version", *ansible]


def _fish() -> str:
    rules = [["-n", "__fish_seen_subcommand_from completion", "-f", "-a", " ".join(SHELLS)]]
    for name, subcommand in SUBCOMMANDS.items():
        rules.append(["-n", "test (count (commandline -opc)) = 1", "-a", name, "-d", subcommand.summary])
        others = " ".join(other for other in SUBCOMMANDS if other != name)
        chosen = f"not __fish_seen_subcommand_from {others}"
        chosen = chosen if name == "run" else f"__fish_seen_subcommand_from {name}"
        for option in _options(name):
            flag = FLAGS.get(option)
            takes_value = flag.value if flag else option in ANSIBLE_VALUE_OPTIONS
            summary = ["-d", flag.summary] if flag else []
            rules.append(["-n", chosen, "-l", option[2:], *(["-r"] if takes_value else []), *summary])
    return "\n".join(shlex.join(["complete", "-c", "playscope", *rule]) for rule in rules)
