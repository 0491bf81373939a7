from tests.review.conftest import client, github  # noqa: F401
