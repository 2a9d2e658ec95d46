"""Generates the handout and builds the zips."""
