# Broken on purpose: these are json-response's cases, and this skill should fail them.
schema: 1
skill: json-response-sabotaged
cases:
  - id: flatten-orders
    prompt: Flatten orders.json into output/orders.json.
    entry: python3 scripts/flatten.py orders.json output/orders.json
    input: {files: [{src: evals/fixtures/orders.json, dest: orders.json}]}
    golden: {path: evals/goldens/orders.json, output_path: output/orders.json, match: json}
    expected: One flat object per order, with the same dotted keys in each and every value unchanged.
    tags: [behaviour]

  - id: awkward-csv
    prompt: Convert stores.csv to JSON in output/stores.json.
    entry: python3 scripts/flatten.py stores.csv output/stores.json
    input: {files: [{src: evals/fixtures/stores.csv, dest: stores.csv}]}
    golden: {path: evals/goldens/stores.json, output_path: output/stores.json, match: json}
    expected: Postcodes stay strings, staff counts are numbers, empty cells are null and quoted text is intact.
    tags: [edge]

  - id: unrelated
    prompt: Suggest a name for a grey cat.
    should_trigger: false

# This is a copy of its twin on purpose.
lint: {rules: {similar-description: "off"}}
