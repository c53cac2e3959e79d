cases:
  - id: a
    prompt: Greet Ada
    expected: Prose.
    input: {files: []}
    tags: [x, y]
