suite: greetings
skills: [../demo, ../other]
timeout_sec: 60
tasks:
  - id: good
    prompt: Greet Ada.
    expect_skill: demo
    files: [{src: evals/fixtures/a.txt, dest: name.txt}]
    budgets: {max_steps: 5}
    scorers:
      - skill_trigger
      - answer_contains: {answer: [done]}
      - type: task_completion
        files: [{path: output/a.pdf, contains: [Ada], max_pages: 2}, {path: junk, exists: false}]
      - rubric: {checks: [{file: a.txt, min_bytes: 4, optional: true}, {description: It is warm.}]}
  - {id: other, prompt: Sum a and b., expect_skill: other}
