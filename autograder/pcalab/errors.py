"""The error for a command that cannot run as it was given."""


class UsageError(Exception):
    """The arguments or input files are invalid. The message says how to fix them."""
