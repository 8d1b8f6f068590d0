id: design-to-spec
description: Turn an idea into a design, an architecture and a specification.
input_schema:
  type: object
  required: [idea]
  additionalProperties: false
  properties:
    idea: {type: string, pattern: '\S', description: The idea or the notes of a design session.}

agents:
  - id: prose-writer
    description: Stands in for any step's agent, when the model cannot keep to a schema.
    temperature: 0.3
    tools: []
    instructions: |
      You write one part of a software specification, in short paragraphs and lists with no
      headings. Where what you are given is silent on something that matters, say so rather than
      inventing the answer.

error_handling: {policy: fallback, fallback_agent: prose-writer}
steps:
  - id: design
    agent: design-assistant
    input: {idea: $input.idea}
    task: State the problem and the goals in this idea.

  - id: architecture
    agent: architecture-design
    input: {idea: $input.idea, design: $steps.design}
    task: Choose the architecture for this design.

  - id: specification
    agent: domain-neutral-prompt
    input: {design: $steps.design, architecture: $steps.architecture}
    task: Write the requirements for this design.

  - id: gather
    agent: gatherer
    input:
      parts:
        summary: $steps.design
        decision: $steps.architecture
        requirements: $steps.specification

output: {approach: spec, cross_cutting: [diagram, issues]}
