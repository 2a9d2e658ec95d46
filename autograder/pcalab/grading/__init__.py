"""The pipeline that turns one submission into a GradingResult, and its self-test."""
