"""write.py SHARE DATE PROGRAM...: writes each program's man page and completions under SHARE."""

import subprocess
import sys
from pathlib import Path

import completions
import help_text
import man_page


def main(share: str, date: str, *programs: str) -> None:
    try:
        pages = [help_text.read(program) for program in programs]
    except (OSError, subprocess.CalledProcessError) as error:
        # As where /tmp is mounted noexec. The programs may well run once they are installed.
        print(f"No man pages or completions, since a program does not run here: {error}")
        return
    for page in pages:
        texts = {
            f"man/man1/{page.program}.1": man_page.write(page, date),
            f"bash-completion/completions/{page.program}": completions.bash(page),
            f"zsh/site-functions/_{page.program}": completions.zsh(page),
            f"fish/vendor_completions.d/{page.program}.fish": completions.fish(page),
        }
        for name, text in texts.items():
            path = Path(share, name)
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(text, encoding="utf-8")


if __name__ == "__main__":
    main(*sys.argv[1:])
