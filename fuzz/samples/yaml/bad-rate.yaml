cases:
  - {id: a, prompt: Greet Ada., min_pass_rate: 80}
