skill: ..
tests:
  - prompt: Mend the app.
    mode: routing
    fixture: ./fixtures/app
    setup: [sh scripts/a.sh]
    preconditions: [verifier.fails: {run: sh, args: [b.txt], timeoutMs: 500}]
    budget: {max_total_tokens: 900, max_prompt_tokens: 800}
    expect:
      - skill.loaded: {should_exclude: [other]}
      - file.contains: {path: b.txt, text: b}
      - file.changes_within: {paths: [b.txt]}
      - code.no_pattern: {glob: "*.txt", pattern: TODO}
      - tool.count: {tool: Bash, max: 3, args_match: {command: ls}}
      - tool.sequence: {order: [Read, {tool: Edit}]}
