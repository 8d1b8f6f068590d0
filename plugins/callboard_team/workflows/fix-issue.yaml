id: fix-issue
description: Research an issue, plan, fix, build until green, document and review.
input_schema:
  type: object
  required: [issue]
  additionalProperties: false
  properties:
    issue: {type: string, pattern: '\S', description: What is wrong or wanted.}
    language: {type: string, description: "The language of the fix; by default, the project's."}

# Whichever agent is selected can read a task, so the work travels there and no input is inherited.
steps:
  - id: preflight
    agent: preflight
    input: {language: $input.language, builds: true}

  - id: digest
    select: {capability: digestion, language: $steps.preflight.language, fallback: false}
    input: {}
    task: $input.issue

  - id: plan
    select: {capability: analysis, language: $steps.preflight.language, fallback: false}
    input: {}
    task: |
      Plan the smallest change that resolves this issue.

      {{ input.issue }}

      What research found:

      {{ steps.digest }}

  - id: code
    select: {capability: coding, language: $steps.preflight.language, fallback: false}
    input: {}
    task: |
      Resolve this issue by changing the project's files.

      {{ input.issue }}

      What research found:

      {{ steps.digest }}

      The plan:

      {{ steps.plan }}

  - id: build
    select: {capability: fixing, language: $steps.preflight.language, fallback: false}
    input: {}
    task: |
      Get the build and the tests to pass, without undoing the fix for this issue.

      {{ input.issue }}

  - id: document
    select: {capability: documentation, language: $steps.preflight.language, fallback: false}
    input: {}
    task: |
      This issue has been resolved. Add a line to the changelog, if the project keeps one, and
      correct any document that the change makes untrue.

      {{ input.issue }}

      The change:

      {{ steps.code }}

  - id: review
    select: {capability: review, language: $steps.preflight.language, fallback: false}
    input: {}
    task: |
      Review the change that was made for this issue, as it now stands in the files.

      {{ input.issue }}

      The change, in its author's account:

      {{ steps.code }}

      The build, and what was edited to make it pass:

      {{ steps.build }}

result:
  plan: $steps.plan
  change: $steps.code
  build: $steps.build
  documentation: $steps.document
  review: $steps.review
