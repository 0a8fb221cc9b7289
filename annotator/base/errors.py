"""The error that users are meant to read."""


class FivefoldError(Exception):
    """An error that says where, why and what to do. Commands and pages show it as plain text."""
