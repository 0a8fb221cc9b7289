"""The error that users are meant to read."""


class FivefoldError(Exception):
    """Says where, why and what to do. Commands and pages show it as it is, as plain text."""
