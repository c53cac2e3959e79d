# These cases have no `entry`: writing a README takes a model, so an offline run skips them.
schema: 1
skill: readme-writer
cases:
  - id: new-readme
    prompt: Write a README for the project in wordtally/ and save it as output/README.md.
    input: {files: [{src: evals/fixtures/wordtally, dest: wordtally}]}
    golden: {path: evals/goldens/wordtally.md, output_path: output/README.md}
    contains: ["--top", "--min-length", WORDTALLY_IGNORE, npm run check]
    not_contains: [shields.io]
    expected: A short README from which a newcomer can install, run and test the tool. Wording may vary.
    assertions:
      - The README says that Node.js 20 or later is needed.
      - The README installs from the checkout, not from a registry.
      - Every option and default in the README matches the code.
    tags: [behaviour]

  - id: stale-readme
    prompt: Bring the README in keeplast/ up to date. Save the new one as output/README.md.
    input: {files: [{src: evals/fixtures/keeplast, dest: keeplast}]}
    golden: {path: evals/goldens/keeplast.md, output_path: output/README.md}
    contains: ["--keep", "--apply", "02:30"]
    not_contains: ["--count", "--dry-run"]
    expected: The README follows the script, not the old text, and keeps the warning about the nightly backup.
    assertions:
      - The README says that five backups are kept by default.
      - The README says that nothing is removed without --apply.
      - The README avoids claiming a licence or a test command, since the project has neither.
    tags: [edge]

  - id: unrelated
    prompt: Write a two-line birthday message for a colleague.
    should_trigger: false
