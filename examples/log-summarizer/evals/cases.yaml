# The goldens have no `match`, because the agent may add a section on the likely cause.
schema: 1
skill: log-summarizer
cases:
  - id: rank-problems
    prompt: Summarise checkout.log into output/summary.md. What went wrong?
    entry: python3 scripts/summarize.py checkout.log output/summary.md
    input: {files: [{src: evals/fixtures/checkout.log, dest: checkout.log}]}
    golden: {path: evals/goldens/checkout.md, output_path: output/summary.md}
    contains: ["Entries: 15", "Errors: 5", "Warnings: 4", "| error | 4 |", no database connection]
    expected: The four failed orders are one problem, ranked first. The INFO line that says ERROR is not counted.
    tags: [behaviour]

  - id: traces-and-secrets
    prompt: Triage worker.log and put the summary in output/summary.md.
    entry: python3 scripts/summarize.py worker.log output/summary.md
    input: {files: [{src: evals/fixtures/worker.log, dest: worker.log}]}
    golden: {path: evals/goldens/worker.md, output_path: output/summary.md}
    contains: ["Entries: 5", "Errors: 3", KeyError, db.example]
    not_contains: [made-up-password]
    expected: Each stack trace belongs to one entry, and the database password is masked.
    assertions:
      - The reply leaves out the database password.
      - The reply says that the secret in the log should be rotated.
    tags: [edge]

  - id: unrelated
    prompt: How long should oak logs dry before I burn them?
    should_trigger: false
