"""Identifies what is wrong with a step, and words it. Shared by student.zip and the grader."""
