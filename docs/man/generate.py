"""Writes a man page to standard output, from the program's own --help so that the two agree."""
import argparse
import re
import subprocess
from pathlib import Path
from typing import Dict, Iterator, List

OPTION = re.compile(r"^ {2,6}(-\S+(?: \S+)*)(?: {2,}(.*))?$")


def help_of(program: str, *command: str) -> str:
    return subprocess.check_output([program, *command, "--help"], encoding="utf-8")


def summaries(program: str) -> Dict[str, str]:
    listed = help_of(program).partition("Commands:\n")[2]
    return dict(re.findall(r"^  (\w+) +(.+)$", listed, re.M))


def escaped(text: str) -> str:
    return "\\&" + text.replace("\\", "\\e").replace("-", "\\-").replace("'", "\\(aq")


def literal(lines: List[str]) -> Iterator[str]:
    yield ".EX"
    yield from map(escaped, lines)
    yield ".EE"


def options(lines: List[str]) -> Iterator[str]:
    for line in lines:
        option = OPTION.match(line)
        if option:
            yield f".TP\n\\fB{escaped(option[1])}\\fR"
        text = option[2] if option else line.strip()
        if text:
            yield escaped(text)


def body(paragraphs: List[List[str]]) -> Iterator[str]:
    section = ""
    for lines in paragraphs:
        title = lines.pop(0)[:-1] if len(lines) > 1 and lines[0].endswith(":") else ""
        if title.startswith("Example"):
            section = "EXAMPLES"
            yield f".SH {section}"
            yield from literal([line[2:] for line in lines])
        elif OPTION.match(lines[0]):
            yield ".SH OPTIONS" if section != "OPTIONS" else "."
            section = "OPTIONS"
            yield f".SS {escaped(title)}" if title else "."
            yield from options(lines)
        else:
            wanted = "DESCRIPTION" if section in ("", "DESCRIPTION") else "NOTES"
            yield ".PP" if section == wanted else f".SH {wanted}"
            section = wanted
            yield from [escaped(f"{title}:")] if title else []
            yield from literal(lines) if lines[0].startswith(" ") else map(escaped, lines)


def command_page(program: str, command: str) -> Iterator[str]:
    usage, *rest = [part.splitlines() for part in help_of(program, command).strip().split("\n\n")]
    yield f".SH NAME\nrankstat\\-{command} \\- {summaries(program)[command]}"
    yield ".SH SYNOPSIS"
    yield from literal([line[len("Usage: "):] for line in usage])
    yield from body(rest)
    yield ".SH SEE ALSO\n.BR rankstat (1)"


def overview_page(program: str, docdir: str) -> str:
    commands = "\n".join(f".TP\n.BR rankstat\\-{command} (1)\n{escaped(summary)}"
                         for command, summary in summaries(program).items())
    template = Path(__file__).with_name("rankstat.1.in").read_text(encoding="utf-8")
    return template.replace("@commands@", commands).replace("@docdir@", escaped(docdir)).strip()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program")
    parser.add_argument("page", help="rankstat, or rankstat-COMMAND")
    parser.add_argument("docdir")
    given = parser.parse_args()
    version = subprocess.check_output([given.program, "--version"], encoding="utf-8").strip()
    print(f'.nr HY 0\n.TH {given.page.upper()} 1 "" "{version}"\n.ad l')
    command = given.page.partition("-")[2]
    print("\n".join(command_page(given.program, command)) if command
          else overview_page(given.program, given.docdir))


if __name__ == "__main__":
    main()
