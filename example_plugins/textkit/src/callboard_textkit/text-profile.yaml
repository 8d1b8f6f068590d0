id: text-profile
description: Say how long a file takes to read, and which words it leans on.

input_schema:
  type: object
  required: [path]
  properties:
    path: {type: string, description: A text file.}

steps:
  - id: read
    agent: read-text
    input: {path: $input.path}
  - id: measure
    parallel: # Each branch gets the output of the step before.
      - {id: time, agent: reading-time}
      - {id: repeats, agent: repeated-words}
