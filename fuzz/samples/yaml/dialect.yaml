skill_name: demo
evals:
  - name: Two lines
    question: Greet Ada, who is in input/app.
    files: [evals/fixtures/app, {path: note.txt, content: hello}]
    expected_output:
      tone: warm
      length: short
    expected_files: [a.txt,
      b.txt]
    must_not: [shout]
    assertions: [It is warm., {type: not_contains, value: Bob}]
should_not_trigger: [Name a cat.]
