# A small team with capabilities and priorities, as the default agents have.
- {name: chat-agent, capabilities: [chat], priority: 80, description: General conversation.}
- {name: issue-digester, capabilities: [digestion], description: "Turns raw issue text into structured, researched context with acceptance criteria."}
- {name: business-analyst, capabilities: [analysis], description: Breaks requirements down into an implementation plan.}
- {name: coding-agent, capabilities: [coding], priority: 70, description: "Writes and changes code in any language: features, tests and refactoring."}
- {name: roslyn-agent, capabilities: [coding], languages: [csharp], priority: 30, description: "Writes C# code and checks that it compiles."}
- {name: build-fixer, capabilities: [fixing], description: Works through build and test errors until everything passes.}
- {name: documentation-agent, capabilities: [documentation], description: "Writes and updates READMEs, changelogs and API docs."}
- {name: code-review-agent, capabilities: [review], description: Reviews code and suggests improvements.}
