id: test-coverage
description: Measure a Python project's coverage, test its gaps, measure again and review.
input_schema:
  type: object
  additionalProperties: false
  properties:
    path: {type: string, description: "The file or folder to cover; by default, the project."}
    files:
      type: integer
      minimum: 1
      default: 5
      description: How many files get tests, starting with those that lack most.

steps:
  - id: preflight
    agent: preflight
    input: {language: python}

  - id: before
    agent: coverage-meter
    input: {path: $input.path}

  - id: write
    for_each: steps.before.gaps[:input.files]
    as: gap
    steps:
      - id: tests
        agent: tdd-workflow
        input: {}
        task: "Write tests for {{ gap.file }}. No test runs these lines: {{ gap.lines }}."

  - id: run
    when: steps.before.gaps
    select: {capability: fixing, language: python, fallback: false}
    input: {}
    task: |
      New tests were just added to a suite that passed. Where one fails, correct that test,
      and leave the code under test as it is.

  - id: after
    agent: coverage-meter
    input: {path: $input.path}

  - id: review
    when: steps.before.gaps
    select: {capability: review, language: python, fallback: false}
    input: {}
    task: |
      Review the tests that took coverage from {{ steps.before.percent }}% to
      {{ steps.after.percent }}%. Would each fail if the code were wrong?

      Their author's account:

      {{ steps.write | join('\n\n') }}

      The test run, and what was edited to make it pass, which should be tests alone:

      {{ steps.run }}

result:
  before: $steps.before.percent
  after: $steps.after.percent
  gaps: $steps.after.gaps
  review: "{{ steps.review if steps.before.gaps else 'Every statement was covered already.' }}"
