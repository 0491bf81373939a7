"""The database that a test runs on.

Unmarked tests run on SQLite, or on PostgreSQL with `--database postgres`. The marks
`both_databases`, `postgres` and `sqlite` say otherwise for a test or a module.
"""

import os

import pytest

from tests.postgres_server import PostgresServer, find_programs

MARKS = {"sqlite": ["sqlite"], "postgres": ["postgres"], "both_databases": ["sqlite", "postgres"]}


def pytest_addoption(parser):
    parser.addoption(
        "--database",
        choices=["sqlite", "postgres"],
        help="Run only the tests that can use this database, and all of them on it.",
    )


def pytest_configure(config):
    for mark, names in MARKS.items():
        config.addinivalue_line("markers", f"{mark}: runs on {' and '.join(names)}")


def _databases(test):
    """The closest mark decides."""
    marked = (MARKS[mark.name] for mark in test.iter_markers() if mark.name in MARKS)
    return next(marked, None)


def pytest_generate_tests(metafunc):
    if "database" in metafunc.fixturenames:
        names = _databases(metafunc.definition) or [metafunc.config.option.database or "sqlite"]
        if names != ["sqlite"]:
            metafunc.parametrize("database", names, indirect=True)


def pytest_collection_modifyitems(config, items):
    def runs_on(item):
        if "database" not in item.fixturenames:
            return "postgres" if "postgres_programs" in item.fixturenames else None
        return (
            item.callspec.params.get("database", "sqlite")
            if hasattr(item, "callspec")
            else "sqlite"
        )

    if wanted := config.option.database:
        config.hook.pytest_deselected(items=[item for item in items if runs_on(item) != wanted])
        items[:] = [item for item in items if runs_on(item) == wanted]


@pytest.fixture(scope="session")
def postgres_programs():
    if programs := find_programs():
        return programs
    missing = "PostgreSQL is not installed (on Debian: apt-get install postgresql)"
    return pytest.fail(missing) if os.environ.get("CI") else pytest.skip(missing)


@pytest.fixture(scope="session")
def postgres_server(postgres_programs):
    """Shared by the tests of one process. To stop or freeze one, use `own_postgres`."""
    with PostgresServer() as server:
        yield server


@pytest.fixture
def own_postgres(postgres_programs):
    with PostgresServer() as server:
        yield server


@pytest.fixture
def postgres_url(postgres_server):
    """An empty database."""
    url = postgres_server.create()
    yield url
    postgres_server.drop(url)


@pytest.fixture
def database(request):
    """The settings that choose it."""
    if getattr(request, "param", "sqlite") == "sqlite":
        return {}
    return {"ASSISTANT_DATABASE_URL": request.getfixturevalue("postgres_url")}
