"""A scratch project, in which programs see none of this machine's keys, home or agents."""

from __future__ import annotations

import os
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

from server import Server

HERE = Path(__file__).resolve().parent


@dataclass(order=True)
class Cost:
    seconds: float
    mib: float


def require(holds: bool, what: str) -> None:
    """A time counts only if the work was done."""
    if not holds:
        sys.exit(f"error: {what}")


class Project:
    def __init__(self, scratch: Path, skillgate: Path, server: Server) -> None:
        self.scratch, self.skillgate, self.server = scratch, skillgate, server
        self.root = scratch / "project"
        self.skills = self.root / "skills"
        for folder in [self.skills, scratch / "home", scratch / "tmp"]:
            folder.mkdir(parents=True)
        self.pause(0)
        self.variables = {
            "PATH": os.environ["PATH"],
            "HOME": str(scratch / "home"),
            "TMPDIR": str(scratch / "tmp"),
            "CLAUDE_BIN": str(shutil.copy(HERE / "agent.sh", scratch / "claude")),
            "CODEX_BIN": "/absent/codex",
            "CURSOR_AGENT_BIN": "/absent/cursor",
            "SKILLGATE_ANTHROPIC_API_KEY": "made-up-agent-key",
            "SKILLGATE_CUSTOM_DECISION_API_KEY": "made-up-judge-key",
            "ANTHROPIC_BASE_URL": server.url,
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
            # A request that is not for loopback goes nowhere.
            "HTTPS_PROXY": "http://127.0.0.1:1",
            "NO_PROXY": "127.0.0.1",
        }
        self.select_judge(skillgate, "--wire", "decisions")

    def select_judge(self, tool: Path, *flags: str) -> None:
        url = f"{self.server.url}/decisions"
        self.run(tool, "judge", "provider", "set", "custom", "--base-url", url, "--model", "mock", *flags)

    def pause(self, seconds: float) -> None:
        """Sets how long the stand-in agent takes."""
        (self.scratch / "pause").write_text(f"{seconds}\n")

    def run(self, *command: str | Path) -> Cost:
        """Runs a command, which must succeed. What it prints goes to the file `output`."""
        report, output = self.scratch / "cost", self.scratch / "output"
        with output.open("w") as printed:
            metered = [sys.executable, "-IS", HERE / "meter.py", report, *command]
            ran = subprocess.run(
                metered,
                cwd=self.root,
                env=self.variables,
                stdin=subprocess.DEVNULL,
                stdout=printed,
                stderr=printed,
            )
        if ran.returncode != 0:
            sys.exit(
                f"error: {' '.join(map(str, command))} exited {ran.returncode}:\n{self.output()[-3000:]}"
            )
        seconds, kib = report.read_text().split()
        return Cost(float(seconds), int(kib) / 1024)

    def output(self) -> str:
        return (self.scratch / "output").read_text()

    def check(self, *command: str | Path, agent_runs: int, judged: int) -> Cost:
        """Runs a check, which must be green after just so many stand-in runs and judge requests."""
        calls = self.scratch / "calls"
        calls.write_text("")
        self.server.judged.clear()
        cost = self.run(*command)
        done = (len(calls.read_text()), len(self.server.judged))
        require(done == (agent_runs, judged), f"{command} made {done} agent runs and judge requests")
        return cost

    def forget(self) -> None:
        """Removes the stored runs, so that nothing is reused."""
        shutil.rmtree(self.root / ".skillgate", ignore_errors=True)
