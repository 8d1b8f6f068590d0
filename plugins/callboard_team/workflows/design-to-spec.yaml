id: design-to-spec
description: Turn an idea into a design, an architecture and a specification.
input_schema:
  type: object
  required: [idea]
  additionalProperties: false
  properties:
    idea: {type: string, pattern: '\S', description: The idea or the notes of a design session.}

agents:
  - id: design-assistant
    description: Finds the problem and the goals in an idea.
    temperature: 0.4
    tools: []
    instructions: |
      You turn a loose idea into a design brief. Say who has which problem, what success would
      look like, and what is left out on purpose. Choose no technology. Where the idea is silent
      on something that matters, ask it as an open question rather than inventing the answer.
    output_schema:
      type: object
      required: [title, summary, goals, non_goals, open_questions]
      properties:
        title: {type: string}
        summary: {type: string}
        goals: {type: array, items: {type: string}}
        non_goals: {type: array, items: {type: string}}
        open_questions: {type: array, items: {type: string}}

  - id: architect
    description: Chooses an architecture for a design brief.
    temperature: 0.3
    tools: []
    instructions: |
      You choose the simplest architecture that meets a design brief. State it as one decision,
      name its components with the one thing that each answers for, and give the alternatives
      that you weighed with why each lost. Consequences include the unwelcome ones.
    output_schema:
      type: object
      required: [decision, components, alternatives, consequences]
      properties:
        decision: {type: string}
        components:
          type: array
          items:
            type: object
            required: [name, responsibility]
            properties: {name: {type: string}, responsibility: {type: string}}
        alternatives: {type: array, items: {type: string}}
        consequences: {type: array, items: {type: string}}

  - id: specifier
    description: Writes the requirements for a design and its architecture.
    temperature: 0.2
    tools: []
    instructions: |
      You write the requirements for a design. Each is one sentence on behaviour that can be
      observed, in plain words that name no product or technology. Acceptance criteria are checks
      that pass or fail. Tasks are the pieces of work, in order, each small enough for one pull
      request. Add nothing that the design does not call for.
    output_schema:
      type: object
      required: [requirements, acceptance_criteria, tasks]
      properties:
        requirements: {type: array, items: {type: string}}
        acceptance_criteria: {type: array, items: {type: string}}
        tasks: {type: array, items: {type: string}}

  - id: prose-writer
    description: Stands in for any of the others, when the model cannot keep to a schema.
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
    agent: architect
    input: {idea: $input.idea, design: $steps.design}
    task: Choose the architecture for this design.

  - id: specification
    agent: specifier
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
