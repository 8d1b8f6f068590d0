id: code-review
description: Score the code, scan it for security problems, and check its documentation.

input_schema:
  type: object
  additionalProperties: false
  properties:
    path: {type: string, minLength: 1, description: A file or a folder.}
    code: {type: string, description: "Source text, in place of a path."}
    language: {type: string, description: "The language of the code, or the only one to read in a folder."}
    base: {type: string, minLength: 1, description: "A git revision, to review only the change since."}
    reviewer: {type: string, minLength: 1, description: An agent that also reviews the diff.}
    fail_on: {type: string, enum: [high, medium, low], description: Exit 1 on a finding of this severity or worse.}
  allOf:
    - {if: {required: [base]}, then: {required: [path]}}
    - {if: {required: [reviewer]}, then: {required: [base]}}
  if: {required: [code]}
  then: {required: [language]}
  else: {required: [path]}

steps:
  - id: score
    agent: clean-code-scorer
    task: Score the quality of the code
    input: &code {path: $input.path, code: $input.code, language: $input.language}
  - id: security
    agent: security-hardening
    task: Find security problems
    input: *code
  - id: docs
    agent: documentation-generator
    task: Write the API reference, and find what is undocumented
    input: *code
  # After the three steps of 0.1, which a program may read by their position.
  - id: since_base
    when: input.base
    steps:
      - id: change
        agent: change-analyser
        input: {path: $input.path, base: $input.base, language: $input.language, reviewer: $input.reviewer}
      - id: reviewer
        when: input.reviewer
        agent: diff-reviewer
        input: {reviewer: $input.reviewer, diffs: $steps.change.diffs}
  - id: verdict
    agent: review-verdict
    input: {base: $input.base, reviewer: $input.reviewer, fail_on: $input.fail_on}

output: {approach: review-report, error_key: failure}
