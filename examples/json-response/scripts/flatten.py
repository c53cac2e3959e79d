"""Turn CSV or nested JSON into an array of flat JSON objects."""

from __future__ import annotations

import argparse
import csv
import json
import re
import sys
from collections.abc import Iterator
from pathlib import Path

# No leading zeros and at most 15 digits before the point: anything else is a code, not a quantity.
NUMBER = re.compile(r"-?(0|[1-9][0-9]{0,14})(\.[0-9]+)?")


def typed_column(cells: list[str]) -> list[object]:
    """Convert a column as a whole, so that one key never mixes types."""
    filled = [cell for cell in cells if cell]
    if all(NUMBER.fullmatch(cell) for cell in filled):
        return [json.loads(cell) if cell else None for cell in cells]
    if all(cell.lower() in ("true", "false") for cell in filled):
        return [cell.lower() == "true" if cell else None for cell in cells]
    return [cell or None for cell in cells]


def read_table(path: Path, delimiter: str) -> list[dict[str, object]]:
    with path.open(encoding="utf-8-sig", newline="") as file:
        table = [row for row in csv.reader(file, delimiter=delimiter, strict=True) if row]
    if not table:
        raise ValueError("the file has no header row")
    header, *rows = table
    if len(set(header)) != len(header):
        raise ValueError("two columns have the same name")
    for number, row in enumerate(rows, start=2):
        if len(row) != len(header):
            raise ValueError(f"row {number} has {len(row)} cells, but the header has {len(header)}")
    columns = [typed_column(list(cells)) for cells in zip(*rows)]
    return [dict(zip(header, values)) for values in zip(*columns)]


def read_json(path: Path, records_key: str | None) -> list[dict[str, object]]:
    data = json.loads(path.read_text(encoding="utf-8-sig"))
    if records_key is not None:
        if not isinstance(data, dict) or records_key not in data:
            raise ValueError(f"there is no top-level key {records_key!r}")
        data = data[records_key]
    records = data if isinstance(data, list) else [data]
    for number, record in enumerate(records, start=1):
        if not isinstance(record, dict):
            raise ValueError(f"record {number} is not an object")
    return records


def leaves(key: str, value: object) -> Iterator[tuple[str, object]]:
    """Yield each scalar in `value` with its dotted key."""
    if isinstance(value, (dict, list)) and not value:
        yield key, None
    elif isinstance(value, dict):
        for name, child in value.items():
            yield from leaves(f"{key}.{name}", child)
    elif isinstance(value, list):
        for index, child in enumerate(value):
            yield from leaves(f"{key}.{index}", child)
    else:
        yield key, value


def flatten(record: dict[str, object]) -> dict[str, object]:
    flat: dict[str, object] = {}
    for name, child in record.items():
        for key, value in leaves(name, child):
            if key in flat:
                raise ValueError(f"two values would share the key {key!r}")
            flat[key] = value
    return flat


def with_same_keys(records: list[dict[str, object]]) -> list[dict[str, object]]:
    keys = dict.fromkeys(key for record in records for key in record)
    return [{key: record.get(key) for key in keys} for record in records]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("input", type=Path, help="a .csv, .tsv or JSON file")
    parser.add_argument("output", type=Path, help="the JSON file to write")
    parser.add_argument("--records", metavar="KEY", help="the top-level JSON key that holds the records")
    args = parser.parse_args()

    try:
        delimiter = {".csv": ",", ".tsv": "\t"}.get(args.input.suffix.lower())
        records = read_table(args.input, delimiter) if delimiter else read_json(args.input, args.records)
        flat = with_same_keys([flatten(record) for record in records])
        text = json.dumps(flat, indent=2, ensure_ascii=False, allow_nan=False)
        args.output.parent.mkdir(parents=True, exist_ok=True)
        args.output.write_text(text + "\n", encoding="utf-8")
    except OSError as error:
        sys.exit(f"error: {error.filename}: {error.strerror}")
    except (ValueError, csv.Error) as error:
        sys.exit(f"error: {args.input}: {error}")
    print(f"Wrote {len(flat)} record{'' if len(flat) == 1 else 's'} to {args.output}.")


if __name__ == "__main__":
    main()
