{cases: [{id: a, prompt: Greet Ada., tags: [x]}]} # in one line
