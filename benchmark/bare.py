"""Records the calls that skillgate makes to an agent, and makes them again without it.

As a program, `bare.py FOLDER AGENT ARGUMENT...` stands between skillgate and the agent.
"""

from __future__ import annotations

import json
import os
import shutil
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any


def record(folder: Path, command: list[str]) -> int:
    """Saves a trial's call, and its workspace, home and temporary folder as they are before it."""
    if "-p" not in command:
        return subprocess.run(command).returncode
    work = Path.cwd()
    call = {"command": command, "cwd": str(work), "variables": dict(os.environ), "input": sys.stdin.read()}
    shutil.copytree(work.parent, folder / work.parent.name)
    (folder / f"{work.parent.name}.json").write_text(json.dumps(call))
    return subprocess.run(command, input=str(call["input"]), text=True).returncode


def make(call: dict[str, Any]) -> None:
    given = {"cwd": call["cwd"], "env": call["variables"], "input": call["input"]}
    subprocess.run(call["command"], capture_output=True, text=True, check=True, **given)


def replay(folder: Path, jobs: int) -> tuple[float, int]:
    """The seconds that the recorded calls take, and how many of them wrote their file."""
    calls = [json.loads(file.read_text()) for file in sorted(folder.glob("*.json"))]
    scratches = [Path(call["cwd"]).parent for call in calls]
    for scratch in scratches:
        shutil.copytree(folder / scratch.name, scratch)
    start = time.perf_counter()
    with ThreadPoolExecutor(jobs) as pool:
        list(pool.map(make, calls))
    seconds = time.perf_counter() - start
    done = sum((scratch / "work/output/greeting.txt").exists() for scratch in scratches)
    for scratch in scratches:
        shutil.rmtree(scratch)
    return seconds, done


if __name__ == "__main__":
    sys.exit(record(Path(sys.argv[1]), sys.argv[2:]))
