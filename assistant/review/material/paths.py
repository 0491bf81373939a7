"""What a file is, going by its path."""

import fnmatch
import re
from collections.abc import Iterable
from enum import StrEnum


class Kind(StrEnum):
    """The first three are read, in this order. The value of any other says why it is not."""

    SOURCE = "source"
    TEST = "test"
    DOCS = "documentation"
    SECRET = "may hold secrets"
    EXCLUDED = "excluded by ASSISTANT_REVIEW_EXCLUDE"
    LOCK = "lock file"
    GENERATED = "generated or vendored"


READABLE = (Kind.SOURCE, Kind.TEST, Kind.DOCS)

SECRET = """
    .env .env.* .env-* *.env .envrc .netrc .npmrc .pypirc .pgpass .htpasswd .git-credentials
    .dockercfg .ssh .aws .gnupg .kube kubeconfig id_rsa* id_dsa* id_ecdsa* id_ed25519*
    *.pem *.key *.p8 *.p12 *.pfx *.ppk *.jks *.keystore *.kdbx *.gpg *.tfvars *.tfvars.json
    *.tfstate *.tfstate.* secrets .secrets secret.* secrets.* *.secret *.secrets *.secrets.*
    *secret*.json *secret*.y*ml credentials credentials.toml credentials.ini credentials.xml
    *credentials*.json *credentials*.y*ml service?account*.json
"""
LOCK = """
    *.lock *.lockb *.lockfile *.lock.hcl *-lock.json *-lock.yaml *.lock.json npm-shrinkwrap.json
    go.sum go.work.sum package.resolved pylock.toml
"""
GENERATED = """
    node_modules vendor dist generated __generated__ __snapshots__ *.snap *.min.js *.min.css
    *.js.map *.css.map *.generated.* *_generated.* *.gen.* *.pb.go *.pb.cc *.pb.h *_pb2.py
    *_pb2.pyi *_pb2_grpc.py *.g.dart *.designer.cs
"""
DOCS = "*.md *.mdx *.rst *.adoc docs doc readme.txt license.txt"
# As folders, these hold source: src/license/check.py.
DOCS_FILES = ("readme", "license", "changelog", "notice")
TEST = """
    test tests __tests__ spec testdata e2e test_* *_test.* *_tests.* *.test.* *.spec.* *_spec.*
    conftest.py
"""


class Patterns:
    """One without a slash fits a file or folder of that name anywhere; one with, from the root."""

    def __init__(self, patterns: Iterable[str]) -> None:
        names, rooted = [], []
        for given in patterns:
            pattern = given.removeprefix("./").removesuffix("/**").rstrip("/")
            if "/" not in pattern:
                names.append(pattern)
                continue
            for form in {pattern.lstrip("/"), pattern.lstrip("/").replace("**/", "")}:
                rooted += [form, f"{form}/*"]
        self._names, self._rooted = _any_of(names), _any_of(rooted)

    def fit(self, path: str) -> bool:
        return bool(self._rooted.match(path)) or any(map(self._names.match, path.split("/")))


def _any_of(patterns: list[str]) -> re.Pattern[str]:
    return re.compile("|".join(map(fnmatch.translate, patterns)) or "(?!)", re.IGNORECASE)


class Paths:
    def __init__(self, excluded: Iterable[str] = ()) -> None:
        self._kinds = {
            Kind.SECRET: Patterns(SECRET.split()),
            Kind.EXCLUDED: Patterns(excluded),
            Kind.LOCK: Patterns(LOCK.split()),
            Kind.GENERATED: Patterns(GENERATED.split()),
            Kind.TEST: Patterns(TEST.split()),
            Kind.DOCS: Patterns(DOCS.split()),
        }

    def kind(self, path: str) -> Kind:
        otherwise = Kind.DOCS if path.rpartition("/")[2].lower() in DOCS_FILES else Kind.SOURCE
        return next((kind for kind, some in self._kinds.items() if some.fit(path)), otherwise)
