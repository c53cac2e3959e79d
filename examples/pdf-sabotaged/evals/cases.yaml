# Broken on purpose: these are pdf's cases, and this skill should fail them.
# The goldens show the judge the text to expect. `contains` and `min_pages` check the PDF itself.
schema: 1
skill: pdf-sabotaged
cases:
  - id: long-handbook
    prompt: Turn handbook.md into a PDF at output/handbook.pdf.
    entry: python3 scripts/make_pdf.py handbook.md output/handbook.pdf
    input: {files: [{src: evals/fixtures/handbook.md, dest: handbook.md}]}
    golden: {path: evals/goldens/handbook.txt, output_path: output/handbook.pdf}
    contains: [On-call handbook, Severity levels, Handing over, Last reviewed in March 2025.]
    not_contains: ["##", "**"]
    min_pages: 2
    expected: The whole handbook, in order, without Markdown marks. Line breaks and page numbers may differ.
    tags: [behaviour]

  - id: special-characters
    prompt: Make a PDF of notice.txt at output/notice.pdf.
    entry: python3 scripts/make_pdf.py notice.txt output/notice.pdf
    input: {files: [{src: evals/fixtures/notice.txt, dest: notice.txt}]}
    golden: {path: evals/goldens/notice.txt, output_path: output/notice.pdf}
    contains: [Café Zoë, (small), €4.50, a) Staff, 'C:\menus\new\prices.txt']
    expected: Accents, euro signs, brackets and backslashes appear as written. A page number is fine.
    tags: [edge]

  - id: unrelated
    prompt: Why is the sky blue? Answer in two sentences.
    should_trigger: false

# This is a copy of its twin on purpose.
lint: {rules: {similar-description: "off"}}
