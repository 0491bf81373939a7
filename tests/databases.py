"""The database that a test runs on."""

import pytest


@pytest.fixture
def database():
    """The settings that choose it."""
    return {}
