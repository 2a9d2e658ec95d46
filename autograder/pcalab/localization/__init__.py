"""Finds which steps of a class are faulty, and at which lines. The entry point is localizer.py."""
