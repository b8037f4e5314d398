"""Digests that say "same machine" and "same worktree", and reveal no path or name."""

import hashlib
import platform
from pathlib import Path

__all__ = ["worktree_digest"]


def machine_digest() -> str:
    """This user on this machine."""
    return digest(f"{platform.node()}\n{Path.home()}")


def worktree_digest(root: Path) -> str:
    """This folder on this machine."""
    return digest(f"{machine_digest()}\n{root}")


def digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="surrogatepass")).hexdigest()[:16]
