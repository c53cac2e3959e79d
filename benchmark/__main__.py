"""Measures skillgate against its targets, and prints the table of docs/performance.md.

Needs Linux, Rust, Python 3 and Node.js. It uses no key, and after the set-up no network.
"""

from __future__ import annotations

import argparse
import os
import platform
import re
import subprocess
import sys
import tempfile
from pathlib import Path

from growth import growth
from mocks import mocks
from project import HERE, Project
from server import Server
from work import Setup, claude, history, judged, lint, parallel, reuse, scale

PARTS = {
    part.__name__: part for part in [judged, scale, parallel, claude, lint, reuse, history, growth, mocks]
}
REPOSITORY = HERE.parent
PYTHON_TOOLS = ["skillgate-ai==0.7.9", "skills-ref==0.1.1"]


def install(tools: Path) -> None:
    """Installs the tools that skillgate is measured against, unless they are there."""
    agent = re.findall(r"@anthropic-ai/claude-code@\S+", (REPOSITORY / "action/agents.txt").read_text())
    pins, installed = " ".join(PYTHON_TOOLS + agent), tools / "pins"
    if installed.exists() and installed.read_text() == pins:
        return
    commands: list[list[str | Path]] = [
        [sys.executable, "-m", "venv", tools / "python"],
        [tools / "python/bin/pip", "install", "--quiet", *PYTHON_TOOLS],
        ["npm", "install", "--prefix", tools / "node", "--no-audit", "--no-fund", *agent],
    ]
    for command in commands:
        subprocess.run(command, check=True, stdout=sys.stderr)
    installed.write_text(pins)


def build() -> Path:
    target = REPOSITORY / "target"
    subprocess.run(
        ["cargo", "build", "--release", "--locked", "--target-dir", target], cwd=REPOSITORY, check=True
    )
    return target / "release/skillgate"


def main() -> int:
    parser = argparse.ArgumentParser(prog="python3 benchmark", description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"only these of: {', '.join(PARTS)}")
    parser.add_argument("--binary", type=Path, help="measure this program, and build none")
    parser.add_argument("--repeats", type=int, default=5, help="take the median of so many runs (default: 5)")
    parser.add_argument(
        "--smoke", action="store_true", help="only see that it works, at a hundredth of the size"
    )
    parser.add_argument("--install", action="store_true", help="only install the other tools")
    flags = parser.parse_args()
    if flags.repeats < 1 or not set(flags.parts) <= set(PARTS):
        parser.error(f"--repeats must be 1 or more, and each part one of {', '.join(PARTS)}")
    setup = Setup(REPOSITORY / "target/benchmark", *((1, 100) if flags.smoke else (flags.repeats, 1)))
    install(setup.tools)
    if flags.install:
        return 0
    skillgate, server, missed = (flags.binary or build()).resolve(), Server(), False
    print(
        f"{platform.system()} {platform.machine()}, {os.cpu_count()} cores, load {os.getloadavg()[0]:.1f}\n"
    )
    print("| Work | Result | Target | Met |\n|---|---|---|---|")
    for name in flags.parts or PARTS:
        # A short name, since Claude Code's sandbox puts sockets below it.
        with tempfile.TemporaryDirectory(prefix="b") as scratch:
            for row in PARTS[name](Project(Path(scratch).resolve(), skillgate, server), setup):
                met = "-" if flags.smoke else "yes" if row.met else "**no**"
                print(f"| {row.work} | {row.result} | {row.target} | {met} |", flush=True)
                missed |= not row.met and not flags.smoke
    return int(missed)


sys.exit(main())
