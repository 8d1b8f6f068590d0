id: code-review
description: Score the code, scan it for security problems, and check its documentation.

input_schema:
  type: object
  additionalProperties: false
  properties:
    path: {type: string, minLength: 1, description: A file or a folder.}
    code: {type: string, description: "Source text, in place of a path."}
    language: {type: string, description: "The language of the code, or the only one to read in a folder."}
  if: {required: [code]}
  then: {required: [language]}
  else: {required: [path]}

steps:
  - id: score
    agent: clean-code-scorer
    task: Score the quality of the code
    input: $input
  - id: security
    agent: security-hardening
    task: Find security problems
    input: $input
  - id: docs
    agent: documentation-generator
    task: Write the API reference, and find what is undocumented
    input: $input

result:
  score: $steps.score.score
  quality: $steps.score
  security: $steps.security
  documentation: $steps.docs

output: {approach: review-report}
