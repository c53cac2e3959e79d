"""Draw a repeatable review sample from a CSV file, covering every group."""

from __future__ import annotations

import argparse
import csv
import hashlib
import os
import sys
from collections.abc import Iterable
from pathlib import Path


def default_seed() -> str:
    return f"{os.environ.get('SKILLGATE_SEED', '0')}:{os.environ.get('SKILLGATE_TRIAL', '1')}"


def shuffled(indexes: Iterable[int], seed: str) -> list[int]:
    """Order by hash: unlike `random`, this is the same on every Python version."""
    return sorted(indexes, key=lambda index: hashlib.sha256(f"{seed}:{index}".encode()).digest())


def draw(groups: list[str], size: int, seed: str) -> list[int]:
    """Choose `size` row indexes, given each row's group."""
    order = shuffled(range(len(groups)), seed)
    one_per_group = {groups[index]: index for index in order}
    if len(one_per_group) > size:
        raise ValueError(f"a sample of {size} cannot cover {len(one_per_group)} groups")
    chosen = {*one_per_group.values(), *order[:size]}
    return sorted(shuffled(chosen, f"{seed}:trim")[:size])


def read_table(path: Path) -> tuple[list[str], list[list[str]]]:
    with path.open(encoding="utf-8-sig", newline="") as file:
        table = [row for row in csv.reader(file, strict=True) if row]
    if not table:
        raise ValueError("the file has no header row")
    header, *rows = table
    for number, row in enumerate(rows, start=2):
        if len(row) != len(header):
            raise ValueError(f"row {number} has {len(row)} cells, but the header has {len(header)}")
    return header, rows


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("input", type=Path, help="a CSV file with a header row")
    parser.add_argument("output", type=Path, help="the CSV file to write")
    parser.add_argument("--size", type=int, required=True, help="how many rows to draw")
    parser.add_argument("--group-by", required=True, metavar="COLUMN", help="the column that names the group")
    parser.add_argument("--seed", default=default_seed(), help="any text (default: %(default)s)")
    args = parser.parse_args()
    if args.size < 1:
        parser.error("--size must be at least 1")

    try:
        header, rows = read_table(args.input)
        if args.group_by not in header:
            raise ValueError(f"there is no column {args.group_by!r}; the columns are {', '.join(header)}")
        column = header.index(args.group_by)
        sample = [rows[index] for index in draw([row[column] for row in rows], args.size, args.seed)]
        args.output.parent.mkdir(parents=True, exist_ok=True)
        with args.output.open("w", encoding="utf-8", newline="") as file:
            csv.writer(file, lineterminator="\n").writerows([header, *sample])
    except OSError as error:
        sys.exit(f"error: {error.filename}: {error.strerror}")
    except (ValueError, csv.Error) as error:
        sys.exit(f"error: {args.input}: {error}")
    print(f"Drew {len(sample)} of {len(rows)} rows with seed {args.seed} into {args.output}.")


if __name__ == "__main__":
    main()
