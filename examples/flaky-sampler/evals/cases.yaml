# Flaky on purpose: the script reserves a row for each team, then trims the sample without sparing those rows.
# The draw depends only on the seed and the trial number. One run passes; `--runs 10` shows the fault.
schema: 1
skill: flaky-sampler
cases:
  - id: covers-every-team
    prompt: Draw a review sample of 10 tickets from tickets.csv, grouped by team, into output/sample.csv.
    entry: python3 scripts/sample.py tickets.csv output/sample.csv --size 10 --group-by team
    input: {files: [{src: evals/fixtures/tickets.csv, dest: tickets.csv}]}
    golden: {path: evals/goldens/sample.csv, output_path: output/sample.csv}
    contains: [Accounts, Billing, Delivery, Privacy]
    expected: Any ten different rows of the input that cover all four teams. The golden is one such sample.
    tags: [behaviour]

  - id: fewer-rows-than-asked
    prompt: Draw a review sample of 10 tickets from weekend.csv, grouped by team, into output/sample.csv.
    entry: python3 scripts/sample.py weekend.csv output/sample.csv --size 10 --group-by team
    input: {files: [{src: evals/fixtures/weekend.csv, dest: weekend.csv}]}
    golden: {path: evals/goldens/weekend.csv, output_path: output/sample.csv, match: lines}
    expected: The file has only three rows, so the sample is all three, each once.
    tags: [edge]

  - id: unrelated
    prompt: What makes puff pastry flaky?
    should_trigger: false
