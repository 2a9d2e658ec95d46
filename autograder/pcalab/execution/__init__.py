"""The grader's side of a worker: starts it in a sandbox, sends it calls and monitors it."""
