"""Grades a class: from an LMS download to a results directory."""
