"""What is measured. Each function gives the rows of one part of the table."""

from __future__ import annotations

import json
import shlex
import statistics
import subprocess
import sys
import time
import urllib.request
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

import bare
import packs
from project import HERE, Cost, Project, require

VALIDATE_ALL = """
import pathlib, sys, skills_ref
sys.exit(any([skills_ref.validate(pack) for pack in pathlib.Path("skills").iterdir()]))
"""


@dataclass
class Row:
    work: str
    result: str
    target: str
    met: bool


@dataclass
class Setup:
    """What all the parts share."""

    # The folder that holds the other tools.
    tools: Path
    repeats: int
    # Every count is divided by this.
    shrink: int

    def size(self, count: int) -> int:
        return max(2, count // self.shrink)

    def rounds(self, *measures: Callable[[], Cost]) -> list[list[Cost]]:
        """Takes the measures in turn, so that a busy moment slows all of them alike."""
        return [[measure() for measure in measures] for _ in range(self.repeats)]

    def medians(self, *measures: Callable[[], Cost]) -> list[Cost]:
        return medians_of(self.rounds(*measures))

    def paired(self, ours: Callable[[], Cost], theirs: Callable[[], Cost]) -> tuple[Cost, Cost, float]:
        """The median cost of each side, and the median of their time divided by ours in each round."""
        rounds = self.rounds(ours, theirs)
        we, they = medians_of(rounds)
        speeds = [their.seconds / our.seconds for our, their in rounds]
        return we, they, statistics.median(speeds)


def medians_of(rounds: list[list[Cost]]) -> list[Cost]:
    return [
        Cost(statistics.median(cost.seconds for cost in costs), max(cost.mib for cost in costs))
        for costs in zip(*rounds)
    ]


def fresh_check(project: Project, cases: int, *flags: str) -> Callable[[], Cost]:
    pack = project.skills / f"greeter-{cases}"
    packs.greeter(pack, cases)

    def measure() -> Cost:
        project.forget()
        return project.check(project.skillgate, "check", pack, *flags, agent_runs=cases, judged=cases)

    return measure


def judged(project: Project, setup: Setup) -> Iterator[Row]:
    cases, rival = setup.size(100), setup.tools / "python/bin/skillgate-ai"

    def theirs() -> Cost:
        pack = project.skills / "greeter"
        packs.greeter(pack, cases)
        project.select_judge(rival)
        return project.check(rival, "check", pack, agent_runs=cases, judged=cases)

    we, they, speed = setup.paired(fresh_check(project, cases), theirs)
    share = we.mib / they.mib
    result = f"{we.seconds:.2f} s; skillgate-ai {they.seconds:.1f} s: {speed:.0f} times its speed"
    yield Row(f"{cases} judged cases", result, "80 times", speed >= 80)
    result = f"{we.mib:.0f} MiB; skillgate-ai {they.mib:.0f} MiB: {share:.0%}"
    yield Row(f"{cases} judged cases, memory", result, "at most 50%", share <= 0.5)


def scale(project: Project, setup: Setup) -> Iterator[Row]:
    sizes = [setup.size(cases) for cases in (100, 1_000, 10_000)]
    costs = setup.medians(*(fresh_check(project, cases) for cases in sizes))
    each = [1000 * cost.seconds / cases for cost, cases in zip(costs, sizes)]
    for cases, millis in zip(sizes[1:], each[1:]):
        result = f"{millis:.2f} ms a case; {each[0]:.2f} ms at {sizes[0]}: {millis / each[0]:.2f} times"
        yield Row(f"{cases:,} cases", result, "at most 1.2 times", millis <= 1.2 * each[0])
    (as_json,) = setup.medians(fresh_check(project, sizes[-1], "--json"))
    result = f"{costs[-1].mib:.0f} MiB; {as_json.mib:.0f} MiB with `--json`"
    yield Row(f"{sizes[-1]:,} cases, memory", result, "under 200 MiB", max(costs[-1].mib, as_json.mib) < 200)


def parallel(project: Project, setup: Setup) -> Iterator[Row]:
    rounds = setup.size(8)
    project.pause(0.5)
    (cost,) = setup.medians(fresh_check(project, 8 * rounds, "--jobs", "8"))
    share = 0.5 * rounds / cost.seconds
    result = f"{cost.seconds:.2f} s: {share:.0%} of the ideal {0.5 * rounds:g} s"
    yield Row(f"{8 * rounds} cases, a 0.5 s agent, `--jobs 8`", result, "95%", share >= 0.95)


def claude(project: Project, setup: Setup) -> Iterator[Row]:
    cases, real = setup.size(30), setup.tools / "node/node_modules/.bin/claude"
    pack, calls, recorder = (
        project.skills / "greeter",
        project.scratch / "recorded",
        project.scratch / "record",
    )
    packs.greeter(pack, cases)
    between = shlex.join([sys.executable, str(HERE / "bare.py"), str(calls), str(real)])
    recorder.write_text(f'#!/bin/sh\nexec {between} "$@"\n')
    recorder.chmod(0o755)

    def check(agent: Path) -> Cost:
        project.forget()
        project.variables["CLAUDE_BIN"] = str(agent)
        return project.check(project.skillgate, "check", pack, agent_runs=0, judged=cases)

    def alone() -> Cost:
        seconds, done = bare.replay(calls, jobs=4)
        require(done == cases, f"only {done} of {cases} bare calls did their work")
        return Cost(seconds, 0)

    # The self-test asks a model that ends with the check, so its call cannot be replayed.
    project.variables["SKILLGATE_NO_SELF_TEST"] = "1"
    check(recorder)
    del project.variables["SKILLGATE_NO_SELF_TEST"]
    we, they, speed = setup.paired(lambda: check(real), alone)
    over = 1 / speed - 1
    result = f"{we.seconds:.1f} s; the same calls bare {they.seconds:.1f} s: {over:+.1%}"
    yield Row(f"{cases} cases on the real Claude Code", result, "at most +5%", over <= 0.05)


def lint(project: Project, setup: Setup) -> Iterator[Row]:
    count = setup.size(5_000)
    packs.library(project.skills, count)

    def ours() -> Cost:
        cost = project.run(project.skillgate, "lint")
        require(f"{count} packs" in project.output().replace(",", ""), "lint did not read every pack")
        return cost

    python = setup.tools / "python/bin/python"
    we, they, speed = setup.paired(ours, lambda: project.run(python, "-c", VALIDATE_ALL))
    result = f"{we.seconds:.2f} s; skills-ref {they.seconds:.1f} s: {speed:.1f} times its speed"
    yield Row(f"`lint` on {count:,} packs", result, "15 times", speed >= 15)


def library(project: Project, count: int, cases: int) -> Callable[[], Cost]:
    """Checks a new library, and gives the check that must then reuse all of it."""
    for number in range(count):
        packs.greeter(project.skills / f"greeter-{number}", cases)
    project.check(project.skillgate, "check", agent_runs=count * cases, judged=count * cases)
    return lambda: project.check(project.skillgate, "check", agent_runs=0, judged=0)


def reuse(project: Project, setup: Setup) -> Iterator[Row]:
    count = setup.size(200)
    (cost,) = setup.medians(library(project, count, cases=4))
    result = f"{cost.seconds:.2f} s, with no agent run and no judge request"
    yield Row(f"An unchanged library of {count} packs, 4 cases each", result, "none of either", True)


def history(project: Project, setup: Setup) -> Iterator[Row]:
    count, few, many = 5, setup.size(20), setup.size(2_000)
    again = library(project, count, cases=3)
    for _ in range(few - 1):
        again()
    young = project.root.with_name("young")
    subprocess.run(["cp", "-a", project.root, young], check=True)
    for _ in range(many - few):
        again()
    project.run(project.skillgate, "history", "--json", "--limit", "1000000")
    stored = len(json.loads(project.output()))
    old = project.root
    times = [reading_times(project, root, setup.repeats * 10) for root in (young, old)]
    for name, wanted in [("`history`", "history"), ("The UI", "/")]:
        ratios = {what: times[1][what] / times[0][what] for what in times[0] if what.startswith(wanted)}
        worst = max(ratios, key=lambda what: ratios[what])
        late, early = 1000 * times[1][worst], 1000 * times[0][worst]
        result = f"{late:.1f} ms; {early:.1f} ms with {count * few}: {ratios[worst]:.2f} times (`{worst}`)"
        work = f"{name} with {stored:,} stored runs, the worst of {len(ratios)} views"
        yield Row(work, result, "at most 2 times", ratios[worst] <= 2)


def reading_times(project: Project, root: Path, repeats: int) -> dict[str, float]:
    """The median seconds of each command and page that reads the stored runs."""
    project.root = root
    times = {}
    for command in ["history", "history --pack greeter-0", "history show latest"]:
        arguments = command.split()
        times[command] = statistics.median(
            project.run(project.skillgate, *arguments).seconds for _ in range(repeats)
        )
    serve = [str(project.skillgate), "ui", "--port", "0"]
    with subprocess.Popen(serve, cwd=root, env=project.variables, stdout=subprocess.PIPE, text=True) as ui:
        try:
            assert ui.stdout
            link = ui.stdout.readline().split()[-1].rstrip("/")
            pack = "?pack=skills/greeter-0"
            for page in [
                "",
                f"pack{pack}",
                "history",
                f"history{pack}",
                "run?id=latest",
                "compare",
                "deploy",
            ]:
                times[f"/{page}"] = statistics.median(load(f"{link}/{page}") for _ in range(repeats))
        finally:
            ui.terminate()
    return times


def load(url: str) -> float:
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    start = time.perf_counter()
    with direct.open(url) as page:
        page.read()
    return time.perf_counter() - start
