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

agents:
  - id: test-writer
    description: Writes tests for lines that no test runs.
    temperature: 0.2
    tools:
      - read_file
      - list_files
      - search_files
      - write_file(test_*.py)
      - write_file(*_test.py)
      - edit_file(test_*.py)
      - edit_file(*_test.py)
      - write_file(tests/)
      - edit_file(tests/)
    instructions: |
      You write Python tests for lines that no test runs yet. Read the file, and the tests that
      the project has, then add yours in their place and their style; where there are none, write
      pytest functions in tests/test_<module>.py.

      Reach each line as a caller would, and assert what a caller would see. A test that runs a
      line and checks nothing is worse than the gap. Use no network, clock or chance. Keep every
      test that is there, and leave the code under test alone: if it looks wrong, say so instead.

      Finish with the files that you wrote, and a line on what each covers.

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
        agent: test-writer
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
