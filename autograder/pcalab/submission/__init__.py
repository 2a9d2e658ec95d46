"""Reads a submission's files, and extracts the statements that define its class. Runs no code."""
