"""The one check for credentials in a file, committed or not."""

import re
from collections.abc import Callable, Collection, Iterable, Set
from functools import cached_property
from typing import NamedTuple

from ._scratch import Scratch

CREDENTIAL = "holds a credential"
HoldsCredential = Callable[[bytes], bool]
CredentialsIn = Callable[[bytes], Set[str]]

# These hold a key in a form that no rule can tell from other data.
_KEY_FILE = re.compile(
    r"(?is).*\.(key|p8|p12|pfx|ppk|jks|jceks|keystore|keytab|kdbx)"
    r"|(.*/)?(id_(rsa|dsa|ecdsa|ed25519)(_sk)?|[._]netrc|\.pgpass|\.git-credentials|\.vault[-_]pass(word)?)"
)


class Rules(NamedTuple):
    """What counts as a credential."""

    holds_credential: HoldsCredential
    credentials_in: CredentialsIn | None = None
    """Without this, a credential that is pushed cannot be told from a new one, so both hold a file back."""


class CredentialCheck:
    """Compares versions of the paths with those in the commits, which are pushed or have passed."""

    def __init__(
        self, scratch: Scratch, rules: Rules, commits: Collection[str], paths: Collection[str]
    ) -> None:
        self._scratch, self._rules = scratch, rules
        self._commits, self._paths = commits, paths

    def holds_back(self, path: str, content: bytes, *, earlier: Iterable[bytes] = ()) -> bool:
        """Whether it is a key file, or holds a credential that is new.

        `earlier` has versions of the file that must pass too, perhaps under another name.
        """
        holds_credential, credentials_in = self._rules
        if _KEY_FILE.fullmatch(path):
            return True
        if credentials_in is None:
            return holds_credential(content)
        new = set(credentials_in(content))
        for version in earlier:
            if new:
                new -= credentials_in(version)
        for commit in self._commits:
            if new:
                new -= credentials_in(self._versions.get(f"{commit}:{path}", b""))
        return bool(new)

    @cached_property
    def _versions(self) -> dict[str, bytes]:
        """Git is asked for all at once, and only after a finding."""
        return self._scratch.objects(f"{commit}:{path}" for commit in self._commits for path in self._paths)
