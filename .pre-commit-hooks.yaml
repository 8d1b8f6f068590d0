- id: callboard-check
  name: callboard check
  description: Lint a project's agents, settings and workflows as a whole.
  entry: callboard check
  language: python
  # A change to one file can break another, so the whole catalog is checked, once.
  pass_filenames: false
  files: (?i)\.(md|markdown|txt|toml|ya?ml|json[c5]?|disabled|roomodes|kilocodemodes|(git|roo|kilocode|goose)ignore|rules)$|(^|/)callboardfile\.py$|(^|/)\.(roo|kilo|kilocode)/
- id: callboard-export
  name: callboard export --check
  description: Fail when an agent's copy for another tool is stale.
  entry: callboard export --check
  language: python
  pass_filenames: false
  # Deleting an origin, or changing any file of a skill, makes a copy stale too.
  always_run: true
