"""Summarise a plain-text log as Markdown: counts, time span and the worst problems."""

from __future__ import annotations

import argparse
import re
import sys
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

TIME = re.compile(r"\[?(\d{4}-\d\d-\d\d[T ]\d\d:\d\d:\d\d(?:[.,]\d+)?(?:Z|[+-]\d\d:?\d\d)?)")
LEVEL = re.compile(r"(?:\S+\s+){0,6}?\[?(TRACE|DEBUG|INFO|WARN(?:ING)?|ERROR|FATAL|CRITICAL)\b[\]:\s-]*")
EXCEPTION = re.compile(r"(?:Caused by: )?[\w.]*(?:Error|Exception)\b")
VARIABLE = re.compile(r"\b[0-9a-f][0-9a-f-]{7,}\b|\d+")
SECRETS = [
    re.compile(r"(://[^\s:/@]*:)[^\s/]+(?=@)"),
    re.compile(r"(\b(?:Bearer|Basic) )[\w.~+/=-]{8,}"),
    re.compile(
        r"""((?:password|passwd|secret|token|api[_-]?key)["']?\s*[=:]\s*)("[^"]*"|'[^']*'|\S+)""", re.I
    ),
]
MASK = "[masked]"
SEVERITY = {"FATAL": "error", "CRITICAL": "error", "ERROR": "error", "WARN": "warning", "WARNING": "warning"}


@dataclass
class Entry:
    line: int
    time: str | None
    severity: str | None
    message: str
    exception: str = ""


def mask(text: str) -> str:
    for pattern in SECRETS:
        text = pattern.sub(rf"\1{MASK}", text)
    return text


def parse(lines: Iterable[str]) -> list[Entry]:
    entries: list[Entry] = []
    for number, line in enumerate(lines, start=1):
        time, level = TIME.match(line), LEVEL.match(line)
        if time or level:
            severity = SEVERITY.get(level[1]) if level else None
            message = line[level.end() :] if level else line
            entries.append(Entry(number, time[1] if time else None, severity, message.strip()))
        elif entries and EXCEPTION.match(line):
            entries[-1].exception = line.strip()
    return entries


def problems(entries: list[Entry]) -> list[list[Entry]]:
    """Group errors and warnings by the shape of their message, worst group first."""
    groups: dict[tuple[str, str], list[Entry]] = {}
    for entry in entries:
        if entry.severity:
            shape = VARIABLE.sub("#", f"{entry.message} {entry.exception}")
            groups.setdefault((entry.severity, shape), []).append(entry)
    return sorted(groups.values(), key=lambda group: (group[0].severity != "error", -len(group)))


def describe(group: list[Entry]) -> str:
    first = group[0]
    example = f"{first.message} ({first.exception})" if first.exception else first.message
    return example.replace("|", "\\|")


def report(name: str, entries: list[Entry], top: int) -> str:
    counts = Counter(entry.severity for entry in entries)
    times = [entry.time for entry in entries if entry.time]
    lines = [f"# Summary of {name}", ""]
    if times:
        lines.append(f"- Span: {times[0]} to {times[-1]}")
    lines += [
        f"- Entries: {len(entries)}",
        f"- Errors: {counts['error']}",
        f"- Warnings: {counts['warning']}",
    ]
    lines += ["", "## Problems", ""]

    groups = problems(entries)
    if groups:
        lines += ["| Level | Count | First line | Last line | First message |", "|---|---|---|---|---|"]
    else:
        lines.append("No entry is marked as an error or a warning.")
    for group in groups[:top]:
        first, last = group[0], group[-1]
        lines.append(f"| {first.severity} | {len(group)} | {first.line} | {last.line} | {describe(group)} |")
    if len(groups) > top:
        lines += ["", f"Not shown: {len(groups) - top} more."]
    return "\n".join(lines) + "\n"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("log", type=Path, help="the log to read")
    parser.add_argument("output", type=Path, help="the Markdown file to write")
    parser.add_argument("--top", type=int, default=10, metavar="N", help="problems to list (default: 10)")
    args = parser.parse_args()
    if args.top < 1:
        parser.error("--top must be at least 1")

    try:
        original = args.log.read_text(encoding="utf-8-sig", errors="replace").split("\n")
        masked = [mask(line) for line in original]
        entries = parse(masked)
        if not entries:
            sys.exit(f"error: {args.log}: no line has a timestamp or a level")
        text = report(args.log.name, entries, args.top)
        args.output.parent.mkdir(parents=True, exist_ok=True)
        args.output.write_text(text, encoding="utf-8")
    except OSError as error:
        sys.exit(f"error: {error.filename}: {error.strerror}")

    print(f"{text}\nWrote {args.output}.")
    if masked != original:
        print("The log holds what look like secrets. They are masked here, but should be rotated.")


if __name__ == "__main__":
    main()
