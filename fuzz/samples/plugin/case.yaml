schema_version: "1.1"
name: greets
tags: [a]
execution: {prompt: Greet Bo., timeout_seconds: 60}
context: {scaffold_script: ../../scripts/a.sh, add_dirs: [../fixtures/app]}
graders:
  - {type: regex, pattern: Ada, match: "count:2", target: {path: a.txt}}
  - {type: tool_used, tool: Skill, input_match: "kit:demo", max: 0}
  - {type: tool_order, before: Read, after: {tool: Edit, input_match: a}}
  - {type: file_exists, path: a.txt, exists: false}
