"""Run one read-only query against a SQLite database or a .sql dump, and give the rows as CSV."""

from __future__ import annotations

import argparse
import csv
import io
import sqlite3
import sys
from contextlib import closing
from pathlib import Path


def deny_attach(action: int, *_details: str | None) -> int:
    return sqlite3.SQLITE_DENY if action == sqlite3.SQLITE_ATTACH else sqlite3.SQLITE_OK


def deny_attach_and_pragma(action: int, *_details: str | None) -> int:
    return sqlite3.SQLITE_DENY if action == sqlite3.SQLITE_PRAGMA else deny_attach(action)


def connect(path: Path) -> sqlite3.Connection:
    if path.suffix.lower() == ".sql":
        connection = sqlite3.connect(":memory:")
        connection.set_authorizer(deny_attach)  # A dump may fill memory, but not touch other files.
        connection.executescript(path.read_text(encoding="utf-8-sig"))
    else:
        connection = sqlite3.connect(f"{path.resolve(strict=True).as_uri()}?mode=ro", uri=True)
    connection.execute("PRAGMA query_only = ON")
    connection.set_authorizer(deny_attach_and_pragma)
    return connection


def as_csv(cursor: sqlite3.Cursor) -> str:
    if cursor.description is None:
        raise ValueError("the query file holds no SELECT statement")
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(column[0] for column in cursor.description)
    writer.writerows(cursor)
    return text.getvalue()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("database", type=Path, help="a SQLite file or a .sql dump")
    parser.add_argument("query", type=Path, help="a file with one SELECT statement")
    parser.add_argument("--output", type=Path, help="the CSV file to write (default: print the rows)")
    args = parser.parse_args()

    try:
        query = args.query.read_text(encoding="utf-8-sig")
        with closing(connect(args.database)) as connection:
            rows = as_csv(connection.execute(query))
        if args.output:
            args.output.parent.mkdir(parents=True, exist_ok=True)
            args.output.write_text(rows, encoding="utf-8")
            print(f"Wrote {args.output}.")
        else:
            print(rows, end="")
    except OSError as error:
        sys.exit(f"error: {error.filename}: {error.strerror}")
    except (ValueError, sqlite3.Error, sqlite3.Warning) as error:
        denied = str(error) in (
            "not authorized",
            "authorization denied",
            "attempt to write a readonly database",
        )
        sys.exit("error: only reading is allowed" if denied else f"error: {error}")


if __name__ == "__main__":
    main()
