"""Writes a man page from a program's help, and the sections in PROGRAM.man beside this file."""

import re
import textwrap
from pathlib import Path

from help_text import Help, Option


def _escape(text: str) -> str:
    """Hyphens and quotes stay ASCII, so that commands can be copied from the page."""
    special = {"\\": r"\e", "-": r"\-", "'": r"\(aq", "`": r"\(ga", "~": r"\(ti", "^": r"\(ha"}
    return re.sub(r"^\.", r"\\&.", text.translate(str.maketrans(special)))


def _prose(text: str) -> list[str]:
    text = text if re.match(r"\S*[-_.\d]", text) else text[0].upper() + text[1:]
    text = text if text.endswith(".") else text + "."
    sentences = re.split(r"(?<=\.) ", text)
    lines = [line for each in sentences for line in textwrap.wrap(each, 64, break_on_hyphens=False)]
    return [re.sub(r"\\-\\-\w(\w|\\-)*", r"\\fB\g<0>\\fR", _escape(line)) for line in lines]


def _paragraphs(texts: list[str]) -> list[str]:
    return [line for text in texts for line in (".PP", *_prose(text))]


def _option(option: Option) -> list[str]:
    names = ", ".join(rf"\fB{_escape(name)}\fR" for name in option.names)
    value = rf" \fI{_escape(option.value)}\fR" if option.value else ""
    return [".TP", names + value, *_prose(option.text)]


def _synopsis(page: Help) -> list[str]:
    lines = []
    for usage in page.usages:
        words = re.sub(r"[A-Z]+", r"\\fI\g<0>\\fR", _escape(usage))
        lines += [".br", f".B {_escape(page.program)}", words]
    return lines[1:]


def _options(page: Help) -> list[str]:
    lines: list[str] = []
    for group in page.groups:
        if group.heading or lines:
            title, _, remark = (group.heading or "Other").partition(" (")
            lines += [f".SS {_escape(title)}", *(_prose(remark[:-1]) if remark else [])]
        lines += [line for option in group.options for line in _option(option)]
    return lines + _paragraphs(page.notes)


def write(page: Help, date: str) -> str:
    parts = {
        "SYNOPSIS": _synopsis(page),
        "DESCRIPTION": _paragraphs(page.description)[1:],
        "OPTIONS": _options(page),
        "EXIT_STATUS": _prose(page.exit_status),
        "EXAMPLES": [".EX", *map(_escape, page.examples), ".EE"],
    }
    title = f'.TH {page.program.upper()} 1 {date} "gpumem {page.version}" "User Commands"'
    frame = Path(__file__).with_name(f"{page.program}.man").read_text(encoding="utf-8")
    body = re.sub(r"@(\w+)@", lambda name: "\n".join(parts[name[1]]), frame)
    # No hyphenation, which would break up names, and a ragged right edge.
    return f"{title}\n.nh\n.ad l\n{body}"
