schema: 1
skill: demo
x-base: &base {tags: [a], timeout: 60}
runs: 2
judge:
  min_confidence: 0.6
cases:
  - <<: *base
    id: one # first
    prompt: |
      Greet Ada.
    input: {files: [evals/fixtures/a.txt, {src: evals/fixtures/app, dest: .}]}
    golden: {path: evals/goldens/a.json, output_path: output/a.json, match: json}
    setup: [sh scripts/a.sh]
    preconditions: [file_exists: a.txt]
    checks:
      - contains: {text: Ada, ignore_case: true, in: answer}
      - matches: {pattern: 'a+(?!b)', flags: i, min: 1, max: 2}
      - json_schema: {schema: {type: object, required: [a]}}
      - json_value: {path: "$.a[0]", equals: [1.5, "1", true, null], tolerance: 0.1}
      - any_of: [file_created: "output/*.md", not: {file_unchanged: a.txt}]
      - files_match: {glob: "**/*.txt", pattern: a}
      - changes_within: [output/]
      - command: {run: scripts/a.sh, timeout: 5, exit_code: 1}
      - tool_called: {tool: shell, target: ls, args: {command: ls}}
      - tool_order: {calls: [read, write], rule: first_calls}
      - grounded: {required_files: [a.txt], forbidden_claims: [b]}
    budgets: {tokens_total: 40_000, max_steps: 20}
    min_pass_rate: 0.8

  - {id: two, prompt: Name a cat., should_trigger: false, status: draft}
