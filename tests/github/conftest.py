from tests.review.conftest import client, env, github, repo, settled  # noqa: F401
