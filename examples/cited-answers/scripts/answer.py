"""Answer a question with the lines of a folder's text files that cover it best, as JSON with citations."""

from __future__ import annotations

import argparse
import json
import math
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

FILLER = re.compile(
    r"a|about|an|and|any|are|at|be|by|can|do|does|for|from|how|i|in|is|it|many|may|me|much|must|my|of|on|or"
    r"|say|tell|that|the|there|to|we|what|when|where|which|who|why|with|you"
)
SECRET = re.compile(r"\b(pass(word|code|phrase)|(api|secret) key|pin|(door|gate|lock|alarm) code)s?\b", re.I)
# The share of the question that the cited lines must cover between them.
ENOUGH = 0.6
MAX_CLAIMS = 3


@dataclass(frozen=True)
class Line:
    file: str
    number: int
    text: str
    terms: frozenset[str]


def terms(text: str) -> frozenset[str]:
    """The words that carry meaning, without their endings."""
    words = (word for word in re.findall(r"\w+", text.lower()) if not FILLER.fullmatch(word))
    return frozenset(re.sub(r"(?<=\w{3})(ing|ed|es|s|e)$", "", word) for word in words)


def read_lines(folder: Path) -> Iterator[Line]:
    """Every line that could be cited: no headings, secrets, hidden files or binary files."""
    for path in sorted(folder.rglob("*")):
        if not path.is_file() or any(part.startswith(".") for part in path.relative_to(folder).parts):
            continue
        try:
            content = path.read_text(encoding="utf-8-sig")
        except UnicodeDecodeError:
            continue
        for number, line in enumerate(content.split("\n"), start=1):
            text = re.sub(r"^\s*([-*>]|\d+\.)\s+", "", line).strip()
            if text and not text.startswith("#") and not SECRET.search(text):
                yield Line(path.as_posix(), number, text, terms(text))


def choose(question: str, lines: list[Line]) -> list[Line]:
    """The fewest lines that cover the question, or none if they leave too much of it open."""
    # A rare word says more of a line than a common one. A word that is on no line counts the most.
    weights = {
        term: math.log(1 + len(lines) / max(0.5, sum(term in line.terms for line in lines)))
        for term in terms(question)
    }

    def weight(some: frozenset[str]) -> float:
        return math.fsum(weights[term] for term in some)

    asked = frozenset(weights)
    still_open = asked
    chosen: list[Line] = []
    # One word in common is chance, unless it is all that was asked.
    candidates = [line for line in lines if len(line.terms & asked) >= min(2, len(asked))]
    while candidates and len(chosen) < MAX_CLAIMS:
        gains = [(weight(line.terms & still_open), weight(line.terms & asked)) for line in candidates]
        best = candidates[gains.index(max(gains))]
        if not best.terms & still_open:
            break
        chosen.append(best)
        still_open -= best.terms
    return chosen if weight(asked - still_open) >= ENOUGH * weight(asked) else []


def answer(question: str, folder: Path) -> dict[str, object]:
    if SECRET.search(question):
        return {"status": "refused", "answer": "I do not give out codes or passwords.", "claims": []}
    lines = choose(question, list(read_lines(folder)))
    if not lines:
        return {"status": "insufficient_evidence", "answer": "The notes do not say.", "claims": []}
    claims = [{"text": line.text, "citations": [{"file": line.file, "line": line.number}]} for line in lines]
    return {"status": "answered", "answer": "\n".join(line.text for line in lines), "claims": claims}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("question")
    arguments = parser.parse_args()
    if not arguments.folder.is_dir():
        parser.error(f"{arguments.folder} is not a folder")
    print(json.dumps(answer(arguments.question, arguments.folder), indent=2, ensure_ascii=False))


if __name__ == "__main__":
    main()
