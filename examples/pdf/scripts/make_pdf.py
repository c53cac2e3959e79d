"""Make a PDF from Markdown or plain text, using only the standard library."""

from __future__ import annotations

import argparse
import re
import sys
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

PAPER = {"a4": (595, 842), "letter": (612, 792)}  # In points, like every length here.
MARGIN = 64
INDENT = 20
LEADING = 1.4
ENCODING = "cp1252"  # PDF calls it WinAnsiEncoding.

# Advance widths of the characters from space to tilde, in thousandths of the font size.
WIDTHS = {
    "Helvetica": """
        278 278 355 556 556 889 667 191 333 333 389 584 278 333 278 278 556 556 556 556 556 556 556 556
        556 556 278 278 584 584 584 556 1015 667 667 722 722 667 611 778 722 278 500 667 556 833 722 778
        667 778 722 667 611 722 667 944 667 667 611 278 278 278 469 556 333 556 556 500 556 556 278 556
        556 222 222 500 222 833 556 556 556 556 333 500 278 556 500 722 500 500 500 334 260 334 584
    """,
    "Helvetica-Bold": """
        278 333 474 556 556 889 722 238 333 333 389 584 278 333 278 278 556 556 556 556 556 556 556 556
        556 556 333 333 584 584 584 611 975 722 722 722 722 667 611 778 722 278 556 722 611 833 722 778
        667 778 722 667 611 722 667 944 667 667 611 333 278 333 584 556 333 556 611 556 611 556 333 611
        611 278 278 556 278 889 611 611 611 611 389 556 333 611 556 778 556 556 500 389 280 389 584
    """,
}
METRICS = {
    font: {chr(code): int(width) for code, width in enumerate(widths.split(), start=32)}
    for font, widths in WIDTHS.items()
}
FONTS = [*METRICS, "Courier"]

HEADING = re.compile(r"(#{1,6})\s+(.*)")
LIST_ITEM = re.compile(r"( *)([-*+]|\d{1,3}[.)])\s+(.*)")
RULE = re.compile(r"([-*_] *){3,}")
INLINE = re.compile(
    r"`(?P<code>[^`]+)`"
    r"|\\(?P<escaped>[\\`*_#\[\]])"
    r"|!?\[(?P<label>[^\]]*)\]\((?P<url>[^)\s]+)\)"
    r"|(?<!\w)(?P<mark>\*{1,3}|_{1,3})(?P<marked>[^\s*_](?:.*?\S)??)(?P=mark)(?!\w)"
)


@dataclass(frozen=True)
class Style:
    font: str
    size: float
    space_before: float = 0

    def width(self, text: str) -> float:
        if self.font == "Courier":
            return len(text) * 0.6 * self.size
        # An accented letter is about as wide as its base letter. Assume that anything else is wide.
        bases = (unicodedata.normalize("NFD", char)[0] for char in text)
        return sum(METRICS[self.font].get(base, 1000) for base in bases) * self.size / 1000


HEADINGS = [Style("Helvetica-Bold", 20, 18), Style("Helvetica-Bold", 15, 16), Style("Helvetica-Bold", 12, 12)]
BODY = Style("Helvetica", 11, 8)
ITEM = Style("Helvetica", 11, 4)
FIXED = Style("Courier", 9.5)
FOOTER = Style("Helvetica", 9)


@dataclass
class Block:
    style: Style
    text: str
    indent: float = 0
    marker: str = ""


def plain(text: str) -> str:
    """Remove inline Markdown marks."""

    def unmark(match: re.Match[str]) -> str:
        if match["url"]:
            return f"{plain(match['label'])} ({match['url']})"
        return match["code"] or match["escaped"] or plain(match["marked"])

    return INLINE.sub(unmark, text)


def parse_markdown(lines: list[str]) -> list[Block]:
    blocks: list[Block] = []
    fence = ""
    continues = False  # Whether a line of text would extend the last block.
    for line in lines:
        text = line.strip()
        extends, continues = continues, False
        if fence and text.startswith(fence):
            fence = ""
        elif fence or text.startswith("|"):
            blocks.append(Block(FIXED, line))
        elif opening := re.match(r"`{3,}(?!.*`)|~{3,}", text):
            fence = opening[0]
        elif not text or RULE.fullmatch(text):
            continue
        elif heading := HEADING.fullmatch(text):
            blocks.append(Block(HEADINGS[min(len(heading[1]), len(HEADINGS)) - 1], heading[2]))
        elif item := LIST_ITEM.fullmatch(line):
            depth = min(len(item[1]) // 2, 5) + 1
            blocks.append(Block(ITEM, item[3], depth * INDENT, "•" if item[2] in "-*+" else item[2]))
            continues = True
        else:
            if extends:
                blocks[-1].text += f" {text}"
            else:
                blocks.append(Block(BODY, text))
            continues = True
    for block in blocks:
        if block.style != FIXED:
            block.text = plain(block.text)
    return blocks


def wrap(text: str, style: Style, width: float) -> Iterator[str]:
    """Break at spaces, and inside a word only if it is wider than a line."""
    start, used = 0, 0.0
    for index, char in enumerate(text):
        used += style.width(char)
        if used > width and char != " ":
            space = text.rfind(" ", start, index)
            end = space + 1 if space > start else index
            yield text[start:end].rstrip()
            start, used = end, style.width(text[end : index + 1])
    yield text[start:]


def show(text: str, style: Style, x: float, y: float) -> str:
    """Return the PDF operators that draw one line."""
    escaped = "".join(
        f"\\{chr(byte)}" if byte in b"\\()" else chr(byte) if byte < 127 else f"\\{byte:03o}"
        for byte in text.encode(ENCODING)
    )
    return f"BT /F{FONTS.index(style.font)} {style.size} Tf {x:.2f} {y:.2f} Td ({escaped}) Tj ET"


def lay_out(blocks: list[Block], paper: tuple[int, int]) -> list[list[str]]:
    """Return the drawing operators of each page."""
    width, height = paper
    page: list[str] = []
    pages = [page]
    y = float(height - MARGIN)
    previous = FIXED
    for block in blocks:
        style, x = block.style, MARGIN + block.indent
        if page:
            y -= BODY.space_before if style == FIXED and previous != FIXED else style.space_before
        previous = style
        # A heading needs room below it, so that it never ends a page.
        floor = MARGIN + (3 * BODY.size * LEADING if style in HEADINGS else 0)
        for number, line in enumerate(wrap(block.text, style, width - MARGIN - x)):
            if y - style.size * LEADING < floor:
                page = []
                pages.append(page)
                y = height - MARGIN
            y -= style.size * LEADING
            if block.marker and number == 0:
                marker = f"{block.marker}  "
                page.append(show(marker, style, x - style.width(marker), y))
            page.append(show(line, style, x, y))
    for number, page in enumerate(pages, start=1):
        footer = f"Page {number} of {len(pages)}"
        page.append(show(footer, FOOTER, (width - FOOTER.width(footer)) / 2, MARGIN / 2))
    return pages


def serialize(pages: list[list[str]], paper: tuple[int, int]) -> bytes:
    """Write the catalog, the page tree, the fonts, then each page and its content, then the index."""
    first_page = 3 + len(FONTS)
    kids = " ".join(f"{first_page + 2 * index} 0 R" for index in range(len(pages)))
    fonts = " ".join(f"/F{index} {3 + index} 0 R" for index in range(len(FONTS)))
    objects = [
        "<< /Type /Catalog /Pages 2 0 R >>",
        f"<< /Type /Pages /Kids [{kids}] /Count {len(pages)} >>",
        *(
            f"<< /Type /Font /Subtype /Type1 /BaseFont /{font} /Encoding /WinAnsiEncoding >>"
            for font in FONTS
        ),
    ]
    for page in pages:
        content = "\n".join(page)
        objects.append(
            f"<< /Type /Page /Parent 2 0 R /MediaBox [0 0 {paper[0]} {paper[1]}] "
            f"/Resources << /Font << {fonts} >> >> /Contents {len(objects) + 2} 0 R >>"
        )
        objects.append(f"<< /Length {len(content)} >>\nstream\n{content}\nendstream")

    data = bytearray(b"%PDF-1.4\n%\xe2\xe3\xcf\xd3\n")
    xref = f"xref\n0 {len(objects) + 1}\n0000000000 65535 f \n"
    for number, body in enumerate(objects, start=1):
        xref += f"{len(data):010} 00000 n \n"
        data += f"{number} 0 obj\n{body}\nendobj\n".encode("ascii")
    trailer = f"trailer\n<< /Size {len(objects) + 1} /Root 1 0 R >>\nstartxref\n{len(data)}\n%%EOF\n"
    return bytes(data) + (xref + trailer).encode("ascii")


def read_blocks(path: Path) -> list[Block]:
    text = unicodedata.normalize("NFC", path.read_text(encoding="utf-8-sig"))
    lines = text.rstrip().expandtabs(4).splitlines()
    missing = sorted(
        char for char in set("".join(lines)) if char < " " or not char.encode(ENCODING, "ignore")
    )
    if missing:
        raise ValueError(f"the standard PDF fonts cannot show {', '.join(map(repr, missing))}")
    is_markdown = path.suffix.lower() in (".md", ".markdown")
    blocks = parse_markdown(lines) if is_markdown else [Block(FIXED, line) for line in lines]
    if not blocks:
        raise ValueError("the file has no text")
    return blocks


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("input", type=Path, help="a Markdown (.md) or plain-text file")
    parser.add_argument("output", type=Path, help="the PDF to write")
    parser.add_argument("--paper", choices=list(PAPER), default="a4", help="the page size (default: a4)")
    args = parser.parse_args()

    try:
        pages = lay_out(read_blocks(args.input), PAPER[args.paper])
        args.output.parent.mkdir(parents=True, exist_ok=True)
        args.output.write_bytes(serialize(pages, PAPER[args.paper]))
    except OSError as error:
        sys.exit(f"error: {error.filename}: {error.strerror}")
    except ValueError as error:
        sys.exit(f"error: {args.input}: {error}")
    print(f"Wrote {args.output} ({len(pages)} page{'' if len(pages) == 1 else 's'}).")


if __name__ == "__main__":
    main()
