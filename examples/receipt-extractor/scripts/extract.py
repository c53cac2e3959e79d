"""Extract a plain-text receipt into JSON and check that it adds up."""

from __future__ import annotations

import argparse
import json
import re
import sys
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from datetime import date
from decimal import Decimal
from pathlib import Path

CODES = "USD|EUR|GBP|CAD|AUD|NZD|CHF|SEK|NOK|DKK|PLN|INR"
SYMBOLS = {"€": "EUR", "£": "GBP", "₹": "INR"}
UNIT = rf"(?:(?:{CODES}|[$€£₹])\s*)?"
# A label, then an amount at the end of the line. `?` and `#` stand for digits that could not be read.
PRICED = re.compile(rf"(.*?\S)\s+(-?){UNIT}(-?)([\d?#][\d?#.,]*[.,][\d?#]{{2}})(-?)\s*{UNIT}")
QUANTITY = re.compile(r"(\d+)\s*[x@]\s+(.+)", re.I)
SUBTOTAL = re.compile(r"sub[ -]?total\b", re.I)
TOTAL = re.compile(r"(grand total|total|amount due|balance due)\b", re.I)
TAX = re.compile(r"((incl\w*\.?|total|sales|state|city) )?(tax|vat|gst|hst|pst)\b", re.I)
TIP = re.compile(r"(tip|gratuity|service charge)\W*([\d.]+%\W*)?$", re.I)
INCLUDED = re.compile(r"\bincl\w*\b.*\b(tax|vat|gst)\b|\b(tax|vat|gst)\b.*\bincl", re.I)


@dataclass
class Item:
    description: str
    quantity: int
    amount: Decimal | None


@dataclass
class Receipt:
    merchant: str | None
    date: str | None
    currency: str | None
    items: list[Item] = field(default_factory=list)
    tax: Decimal | None = None
    tax_included: bool = False
    tip: Decimal | None = None
    total: Decimal | None = None
    balanced: bool = False


def read_amount(digits: str, negative: bool) -> Decimal | None:
    """Read 1,250.00 and 1.250,00 alike: the last two digits are always the cents."""
    cents = re.sub(r"[.,]", "", digits)
    if not cents.isdigit():
        return None
    return Decimal(-int(cents) if negative else int(cents)).scaleb(-2)


def find_date(text: str, order: str | None) -> str | None:
    """Return the date only if it has exactly one valid reading."""
    readings: list[tuple[str, str, str]] = []
    if match := re.search(r"\b(\d{4})-(\d\d)-(\d\d)\b", text):
        readings = [(match[1], match[2], match[3])]
    elif match := re.search(r"\b(\d\d?)[./-](\d\d?)[./-](\d{4})\b", text):
        both = {"dmy": (match[3], match[2], match[1]), "mdy": (match[3], match[1], match[2])}
        readings = [both[order]] if order else list(both.values())
    dates: set[str] = set()
    for year, month, day in readings:
        with suppress(ValueError):
            dates.add(date(int(year), int(month), int(day)).isoformat())
    return dates.pop() if len(dates) == 1 else None


def find_currency(text: str) -> str | None:
    if match := re.search(rf"\b({CODES})\b", text):
        return match[1]
    return next((code for symbol, code in SYMBOLS.items() if symbol in text), None)


def add_up(amounts: list[Decimal | None]) -> Decimal | None:
    known = [amount for amount in amounts if amount is not None]
    return sum(known, Decimal(0)) if known and len(known) == len(amounts) else None


def parse(text: str, date_order: str | None) -> Receipt:
    lines = [line.strip() for line in text.splitlines() if re.search(r"\w", line)]
    priced = [match for line in lines if (match := PRICED.fullmatch(line))]
    if not priced:
        raise ValueError("no line ends in an amount")
    merchant = None if PRICED.fullmatch(lines[0]) else lines[0].strip("*=- ")
    receipt = Receipt(merchant, find_date(text, date_order), find_currency(text))
    receipt.tax_included = bool(INCLUDED.search(text))

    taxes: list[Decimal | None] = []
    past_total = False  # After the total come payments and change, which are not items.
    for match in priced:
        label = match[1]
        amount = read_amount(match[4], negative=bool(match[2] or match[3] or match[5]))
        if TAX.match(label):
            taxes.append(amount)
        elif TIP.match(label):
            receipt.tip = amount
        elif TOTAL.match(label):
            if not past_total or label.lower().startswith("grand"):
                receipt.total = amount
            past_total = True
        elif not past_total and not SUBTOTAL.match(label):
            counted = QUANTITY.fullmatch(label)
            description, quantity = (counted[2], int(counted[1])) if counted else (label, 1)
            receipt.items.append(Item(description, quantity, amount))
    receipt.tax = add_up(taxes)

    parts = [item.amount for item in receipt.items] + [receipt.tip or Decimal(0)]
    if not receipt.tax_included:
        parts += taxes
    receipt.balanced = receipt.total is not None and add_up(parts) == receipt.total
    return receipt


def warnings(receipt: Receipt) -> list[str]:
    needed = ("merchant", "date", "currency", "total")
    found = [f"the {name} is missing or ambiguous" for name in needed if getattr(receipt, name) is None]
    found += [
        f"the amount for {item.description} is unreadable" for item in receipt.items if item.amount is None
    ]
    if not receipt.balanced:
        found.append("the readable amounts do not add up to the total")
    return found


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("receipt", type=Path, help="the receipt, as text")
    parser.add_argument("output", type=Path, help="the JSON file to write")
    parser.add_argument("--date-order", choices=["dmy", "mdy"], help="how to read a date such as 03/04/2025")
    args = parser.parse_args()

    try:
        receipt = parse(args.receipt.read_text(encoding="utf-8-sig"), args.date_order)
        text = json.dumps(asdict(receipt), indent=2, ensure_ascii=False, default=str)
        args.output.parent.mkdir(parents=True, exist_ok=True)
        args.output.write_text(text + "\n", encoding="utf-8")
    except OSError as error:
        sys.exit(f"error: {error.filename}: {error.strerror}")
    except ValueError as error:
        sys.exit(f"error: {args.receipt}: {error}")

    total = "unknown" if receipt.total is None else f"{receipt.total} {receipt.currency or ''}".strip()
    print(f"{receipt.merchant or 'Unknown merchant'}: total {total}. Wrote {args.output}.")
    for warning in warnings(receipt):
        print(f"Warning: {warning}.")


if __name__ == "__main__":
    main()
