"""The parcels that other machines sent for a worktree, as of the last fetch. No network is used here."""

from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from session_handoff_gitsync.cargo import RESEND, Cargo, has_arrived
from session_handoff_gitsync.checkout import GitError
from session_handoff_gitsync.incoming_files import Past, is_outdated
from session_handoff_schema.parcel import Manifest
from session_handoff_store.config import app_folder
from session_handoff_store.identity import digest, worktree_digest

from ..context import Context
from .applies import JOURNAL, LAST_APPLIED, LastApplied, received
from .parcel_file import DamagedParcel, unpack

KEEP_SECONDS = 30 * 86400
_DIGITS = 12


class ParcelName(NamedTuple):
    """Five digests. They tell whose parcel it is without a download, and reveal no path."""

    repository: str
    project: str
    machine: str
    worktree: str
    branch: str

    def __str__(self) -> str:
        return "-".join(self)

    def is_for(self, own: "ParcelName") -> bool:
        """Whether it is another machine's, of this repository, or for want of a remote of this project."""
        return self.machine != own.machine and (
            self.repository == own.repository or self.project == own.project
        )


class Parcel(NamedTuple):
    """A sound parcel from another machine."""

    name: ParcelName
    commit: str
    """Which version of that name it is."""
    manifest: Manifest
    cargo: Cargo
    is_reply: bool
    """Its sender had applied a parcel of this worktree's."""
    has_new_code: bool
    """It holds code other than what this worktree last applied, or itself sent."""

    @property
    def branch(self) -> str | None:
        return self.manifest.code.branch


def own_name(context: Context) -> ParcelName:
    """The name of the parcel that the worktree sends from its current branch."""
    here = context.workspace
    digests = (
        here.repository,
        digest(context.project().id),
        here.machine,
        here.worktree,
        digest(here.branch or ""),
    )
    return ParcelName(*((each or "")[:_DIGITS] for each in digests))


def worktree_in_name(root: Path) -> str:
    """A worktree of this machine as a name holds it."""
    return worktree_digest(root)[:_DIGITS]


def parse_name(text: str) -> ParcelName | None:
    """None for a name that this release did not make."""
    parts = text.split("-")
    return ParcelName(*parts) if len(parts) == len(ParcelName._fields) else None


def copy_of(name: ParcelName, commit: str) -> Path:
    """Where this machine keeps a version of a parcel. The file never changes."""
    return app_folder() / "parcels" / f"{name}.{commit}"


def copies() -> list[tuple[ParcelName, str]]:
    """The name and commit of each parcel that this machine keeps, of any project."""
    files = sorted(file.name.partition(".") for file in (app_folder() / "parcels").glob("*.*"))
    return [(name, commit) for text, _, commit in files if (name := parse_name(text))]


def read_copy(name: ParcelName, commit: str) -> tuple[Manifest, Cargo]:
    """Raises DamagedParcel."""
    return _read(copy_of(name, commit))


def journal_parcel(context: Context, root: Path) -> Parcel | None:
    """The parcel of the worktree's last apply, from the copy that outlasts the remote's."""
    journal = JOURNAL.read(str(root))
    if journal and (name := parse_name(journal.name)):
        with suppress(DamagedParcel):
            return _parcel(context, name, journal.commit, journal.parcel_file)
    return None


def _read(file: Path) -> tuple[Manifest, Cargo]:
    try:
        return unpack(file.read_bytes())
    except OSError as error:
        raise DamagedParcel(f"its copy here cannot be read ({error.strerror})") from None


def delete_copy(name: ParcelName, commit: str) -> None:
    with suppress(OSError):
        copy_of(name, commit).unlink()


def may_receive(context: Context) -> bool:
    """Whether the call is from a worktree that is not ignored."""
    return context.checkout is not None and not context.is_ignored


def last_applied(context: Context) -> dict[str, LastApplied]:
    if not (context.checkout and may_receive(context)):
        return {}
    return LAST_APPLIED.read(str(context.checkout.root)) or {}


def fetched_parcels(context: Context) -> tuple[list[Parcel], list[str]]:
    """Those for this worktree, the latest first, and the warning that each damaged one has caused."""
    parcels, damage = [], []
    for name, commit in copies() if may_receive(context) else ():
        try:
            if name.is_for(own_name(context)):
                parcels.append(_parcel(context, name, commit, copy_of(name, commit)))
        except DamagedParcel as error:
            damage.append(f"A parcel from another machine is damaged: {error}. {RESEND}")
    context.warn(*damage)
    fitting = [each for each in parcels if _is_of_this_code(context, each)]
    return sorted(fitting, key=lambda each: each.manifest.sent_at, reverse=True), damage


def waiting_among(context: Context, parcels: list[Parcel]) -> list[Parcel]:
    """Those with code that has reached this clone neither by an apply nor by a push."""
    return [each for each in parcels if _waits(context, each)]


def superseded_by(context: Context, parcel: Parcel) -> tuple[dict[str, str], ...]:
    """The changes that the parcel carries on from: those that its sender applied, or sent here before."""
    theirs, ours = parcel.manifest.applied, last_applied(context)
    found = [theirs.files] if theirs else []
    found += [each.applied.files for each in ours.values() if each.applied.parcel == str(parcel.name)]
    # The sender may have taken its files to another branch since.
    latest = next((parse_name(each.applied.parcel) for each in reversed(ours.values())), None)
    if context.checkout and latest and latest._replace(branch=parcel.name.branch) == parcel.name:
        left = received(context.checkout.root)
        found += [next(reversed(ours.values())).applied.files, left.files, left.kept]
    return tuple(found)


def choose_parcel(context: Context, waiting: list[Parcel], branch: str | None = None) -> Parcel | None:
    """The latest of that branch. By default that of the current branch, or else of any."""
    on_branch = [each for each in waiting if each.branch == (branch or context.workspace.branch)]
    return next(iter(on_branch if branch else on_branch or waiting), None)


def offered(
    context: Context, parcels: list[Parcel], waiting: list[Parcel], now: float
) -> list[tuple[Manifest, bool]]:
    """Those whose code waits or could not travel, each with whether a bare `apply` takes it."""
    default = choose_parcel(context, waiting)
    return [
        (each.manifest, each is default)
        for each in parcels
        if each.manifest.sent_at > now - KEEP_SECONDS
        and (each in waiting or _has_only_code_that_stayed(each))
    ]


def _parcel(context: Context, name: ParcelName, commit: str, file: Path) -> Parcel:
    manifest, cargo = _read(file)
    code, theirs = manifest.code, manifest.applied
    source = parse_name(theirs.parcel) if theirs else None
    is_reply = source is not None and source.worktree == own_name(context).worktree
    # The other machine applied our parcel, changed nothing, and so sends our own code back.
    is_echo = is_reply and theirs is not None and cargo.is_same_as(theirs)
    ours = last_applied(context).get(code.branch or "")
    was_applied_here = ours is not None and cargo.is_same_as(ours.applied)
    has_new_code = not (code.is_empty or is_echo or was_applied_here)
    return Parcel(name, commit, manifest, cargo, is_reply, has_new_code)


def _waits(context: Context, parcel: Parcel) -> bool:
    """If Git cannot say, the code is still offered."""
    checkout, cargo = context.checkout, parcel.cargo
    if checkout is None or cargo.code.is_empty:
        return False
    try:
        if parcel.has_new_code and not has_arrived(checkout, cargo):
            return True
        return is_outdated(checkout, cargo, Past(superseded_by(context, parcel)))
    except (GitError, OSError):
        return parcel.has_new_code


def _is_of_this_code(context: Context, parcel: Parcel) -> bool:
    """One project may span several repositories, whose history then tells them apart."""
    if context.checkout is None or parcel.name.repository == own_name(context).repository:
        return True
    try:
        return all(map(context.checkout.has_commit, parcel.manifest.code.bases))
    except GitError:
        return False


def _has_only_code_that_stayed(parcel: Parcel) -> bool:
    return parcel.manifest.code.is_empty and parcel.manifest.code.has_work_left_behind
