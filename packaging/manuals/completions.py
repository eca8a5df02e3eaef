"""Writes a program's completion for bash, zsh and fish from its help."""

import re
import shlex
from pathlib import Path

from help_text import Help, Option


def _function(page: Help) -> str:
    return "_" + page.program.replace("-", "_")


def _bash_kind(option: Option) -> str:
    if option.choices:
        return ",".join(option.choices)
    return "FILE" if option.takes_file else "DIR" if option.takes_folder else "TEXT"


def bash(page: Help) -> str:
    takes = [(name, _bash_kind(o)) for o in page.options if o.value for name in o.names]
    parts = {
        "PROGRAM": page.program,
        "FUNCTION": _function(page),
        "OPTIONS": " ".join(option.long for option in page.options),
        "TAKES": " ".join(f"[{name}]='{kind}'" for name, kind in takes),
        "RUNS_COMMAND": str(page.runs_command).lower(),
    }
    frame = Path(__file__).with_name("completion.bash.in").read_text(encoding="utf-8")
    return re.sub(r"@([A-Z_]+)@", lambda name: parts[name[1]], frame)


def _zsh_action(option: Option) -> str:
    if option.choices:
        return f"_values -s , choice {' '.join(option.choices)}"
    return "_files" if option.takes_file else "_files -/" if option.takes_folder else " "


def _zsh_specs(option: Option) -> list[str]:
    def escape(text: str) -> str:
        return re.sub(r"[][:\\]", r"\\\g<0>", text)

    repeats = "*" if "may repeat" in option.text else f"({' '.join(option.names)})"
    value = f":{escape(option.value)}:{_zsh_action(option)}" if option.value else ""
    joints = [("=" if name == option.long else "+") * bool(value) for name in option.names]
    return [
        f"{repeats}{name}{joint}[{escape(option.summary)}]{value}"
        for name, joint in zip(option.names, joints)
    ]


def zsh(page: Help) -> str:
    specs = [spec for option in page.options for spec in _zsh_specs(option)]
    if page.runs_command:
        specs += ["(-)1:command:_command_names -e", "*::argument:_normal"]
    else:
        specs += ["*:input:_files"]
    lines = " \\\n  ".join(map(shlex.quote, specs))
    return f"#compdef {page.program}\n\n_arguments -s -S \\\n  {lines}\n"


def _fish_quote(text: str) -> str:
    return "'" + re.sub(r"['\\]", r"\\\g<0>", text) + "'"


def _fish_option(page: Help, option: Option) -> str:
    words = ["complete -c", page.program]
    words += [f"-n 'not {_function(page)}_command >/dev/null'"] if page.runs_command else []
    words += ["-s", option.short[1:]] if option.short else []
    words += ["-l", option.long[2:]]
    if option.choices:
        listed = _fish_quote(f"string split , {','.join(option.choices)}")
        words += ["-x -a", _fish_quote(f"(__fish_complete_list , {listed})")]
    elif option.takes_folder:
        words += ["-x -a '(__fish_complete_directories)'"]
    elif option.value:
        words += ["-r -F" if option.takes_file else "-x"]
    return " ".join([*words, "-d", _fish_quote(option.summary)])


def _fish_command(page: Help) -> str:
    """Hands the words after our options to the completion of the command that they start with."""
    specs = [
        (f"{o.short[1:]}/" if o.short else "") + o.long[2:] + ("=" if o.value else "")
        for o in page.options
    ]
    return f"""\
function {_function(page)}_command -d 'Print the command so far, or fail if there is none'
    set -l words (commandline -opc)
    argparse -s {" ".join(specs)} -- $words[2..] 2>/dev/null
    and set -q argv[1]
    and string escape -- $argv
end

function {_function(page)}_job
    set -l words ({_function(page)}_command)
    or not string match -q -- '-*' (commandline -ct)
    and complete -C (string join ' ' -- $words (commandline -ct) | string collect)
end

complete -c {page.program} -f -a '({_function(page)}_job)'
"""


def fish(page: Help) -> str:
    options = "".join(_fish_option(page, option) + "\n" for option in page.options)
    return (_fish_command(page) if page.runs_command else "") + options
