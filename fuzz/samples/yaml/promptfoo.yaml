- description: Stays out
  vars:
    prompt: Name a cat.
    kind: negative
    should: [{type: output.matches, pattern: cat}]
    should_not: [{type: file.created, path: a.txt}]
  assert:
    - {type: javascript, metric: skill.budget, config: {max_completion_tokens: 50}}
