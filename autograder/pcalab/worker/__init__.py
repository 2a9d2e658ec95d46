"""The code that shares a process with a submission. It has no access to an expected value."""
