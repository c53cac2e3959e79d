schema: 1
skill: receipt-extractor
cases:
  - id: restaurant-bill
    prompt: Extract the receipt in lunch.txt into output/receipt.json for my expense claim.
    entry: python3 scripts/extract.py lunch.txt output/receipt.json
    input: {files: [{src: evals/fixtures/lunch.txt, dest: lunch.txt}]}
    golden: {path: evals/goldens/lunch.json, output_path: output/receipt.json, match: json}
    expected: The discount is a negative item, cash and change are left out, and the receipt balances.
    tags: [behaviour]

  - id: faded-receipt
    prompt: faded.txt is the text of a scanned receipt. Extract it into output/receipt.json.
    entry: python3 scripts/extract.py faded.txt output/receipt.json
    input: {files: [{src: evals/fixtures/faded.txt, dest: faded.txt}]}
    golden: {path: evals/goldens/faded.json, output_path: output/receipt.json, match: json}
    expected: Decimal commas are read correctly. The unreadable date and amount are null, not guessed.
    assertions:
      - The reply says that the amount for the cable tray could not be read.
      - The reply says that the date is missing or unreadable.
    tags: [edge]

  - id: unrelated
    prompt: Give me a simple recipe for lentil soup.
    should_trigger: false
