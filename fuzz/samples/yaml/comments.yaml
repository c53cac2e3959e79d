# above
schema: 1 # first
cases: # a list
  - id: a # its id
    tags: [x, y] # flow
    prompt: | # a block
      Greet Ada. # no comment
  # between
  - {id: b, prompt: Greet Bo.} # last
# below
