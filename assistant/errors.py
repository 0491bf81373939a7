"""The one kind of error that is shown to a person as it is."""


class Problem(Exception):
    """Its message says what is wrong and what to do next, and holds no secret."""
