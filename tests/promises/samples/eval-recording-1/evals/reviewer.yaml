agent: reviewer
cases:
  - name: finds the injection
    task: Review login.txt
    expect: {contains: SQL, calls: [read_file], max_cost: 0.05, max_seconds: 60, rubric: Names the line.}
