"""Every check. `uv run nox` runs the default ones, and `uv run nox -l` lists them all."""

import os
import shutil
import sys
from pathlib import Path

import nox

nox.options.default_venv_backend = "uv"
nox.options.reuse_venv = "yes"
nox.options.parallel = 2

PACKAGES = ["schema", "store", "gitsync", "clients", "briefing", "cli", "server"]
CLIENTS = [
    "@anthropic-ai/claude-code@2.1.358",
    "@openai/codex@0.177.3",
    "@google/gemini-cli@0.72.0",
    "opencode-ai@1.19.5",
    "@github/copilot@1.0.102",
]
PEER = "@modelcontextprotocol/server-memory@2026.8.31"
# A few tests take most of the time, so an idle worker takes over from a busy one.
PARALLEL = ["--numprocesses=2", "--dist=worksteal"]


def _install(session: nox.Session, *options: str) -> None:
    location = session.virtualenv.location
    command = ["uv", "sync", "--quiet", "--no-default-groups", f"--python={location}"]
    session.run_install(*command, *options, env={"UV_PROJECT_ENVIRONMENT": location})


def _pytest(session: nox.Session, *arguments: str) -> None:
    session.run("pytest", "-q", *arguments, *session.posargs, env={"TMPDIR": _folder_in_memory()})


def _folder_in_memory() -> str | None:
    """The tests flush and delete thousands of files, and on a disk they spend much of their time waiting."""
    folder = "/dev/shm"
    if sys.platform == "linux" and os.path.isdir(folder):
        # A container's is often small, and cannot hold programs.
        is_fit = shutil.disk_usage(folder).free > 10**9 and not os.statvfs(folder).f_flag & os.ST_NOEXEC
        if is_fit:
            return folder
    return os.environ.get("TMPDIR")


def _npm_install(session: nox.Session, *packages: str) -> Path:
    """Install into the session's own folder, and return where the programs are."""
    prefix = Path(session.virtualenv.location, "npm")
    # Install scripts run the programs, which must not see the user's own settings.
    settings = {"HOME": str(prefix), "npm_config_userconfig": str(Path.home() / ".npmrc")}
    command = ["npm", "install", "--no-audit", "--no-fund", "--save-exact", f"--prefix={prefix}", *packages]
    session.run_install(*command, env=settings, external=True, silent=True)
    return prefix / "node_modules" / ".bin"


# Two sessions run at a time. Those with workers come last, so that no core is idle at the end.
@nox.session(allow_parallel=True)
def lint(session: nox.Session) -> None:
    """Style, the layers, and that generated files are current."""
    _install(session, "--group=lint")
    session.run("ruff", "check")
    session.run("ruff", "format", "--check")
    session.run("lint-imports", "--no-cache", silent=True)
    session.run("python", "scripts/generate.py", "--check")


@nox.session(allow_parallel=True)
def types(session: nox.Session) -> None:
    """Strict mypy, for this platform and for Windows."""
    _install(session, "--group=types", "--group=dev", "--group=released")
    session.run("mypy")
    # With one cache, each run would discard what the other has stored.
    session.run("mypy", "--platform=win32", "--cache-dir=.mypy_cache/win32")


@nox.session(allow_parallel=True)
def released(session: nox.Session) -> None:
    """Nothing that a release offered is removed or narrowed, and its data still opens."""
    _install(session, "--group=test", "--group=released")
    _pytest(session, "tests-e2e/released")


@nox.session(allow_parallel=True)
@nox.parametrize("package", PACKAGES, ids=PACKAGES)
def unit(session: nox.Session, package: str) -> None:
    """One package's tests, with only that package's dependencies."""
    # The root distribution adds only the console script to the CLI's package.
    name = "session-handoff" if package == "cli" else f"session-handoff-{package}"
    _install(session, f"--package={name}", "--group=test")
    workers = PARALLEL if package == "server" else []  # The others are too small to gain from workers.
    _pytest(session, f"packages/{package}", "-m", "not slow", *workers)


@nox.session(allow_parallel=True)
def e2e(session: nox.Session) -> None:
    """The product as real processes."""
    _install(session, "--group=test")
    _pytest(session, "tests-e2e", "-m", "not packaging and not slow", *PARALLEL)


@nox.session(default=False)
def demo(session: nox.Session) -> None:
    """A thread from its first save, through a usage limit and a switch, to its end. A test runs it too."""
    _install(session)
    session.run("python", "scripts/demo.py")


@nox.session(default=False)
def slow(session: nox.Session) -> None:
    """Several machines and their parcels, the guide, kills, full disks, the doctor and further clients."""
    _install(session, "--group=test")
    _pytest(session, "packages", "tests-e2e", "-m", "slow", *PARALLEL)


@nox.session(default=False)
def packaging(session: nox.Session) -> None:
    """Every way to install, outside the checkout. Needs the package index."""
    _install(session, "--group=test")
    session.run("pytest", "-q", "tests-e2e", "-m", "packaging", *session.posargs)


@nox.session(default=False)
def coverage(session: nox.Session) -> None:
    """The lines and branches that the unit and e2e tests miss, subprocesses included. Not on Windows."""
    _install(session, "--group=test", "--group=coverage")
    session.run("coverage", "erase")
    session.run("coverage", "run", "-m", "pytest", "-q", "-m", "not packaging", *session.posargs)
    session.run("coverage", "combine", "--quiet")
    session.run("coverage", "report")


@nox.session(default=False)
def clients(session: nox.Session) -> None:
    """The real clients against a scripted model. Needs Linux, Node, iproute2 and tmux."""
    _install(session, "--group=test")
    programs = _npm_install(session, *CLIENTS)
    loopback_only = [
        "unshare",
        "--map-root-user",
        "--net",
        "sh",
        "-c",
        'ip link set lo up && exec "$@"',
        "sh",
    ]
    pytest = [os.path.join(session.bin, "pytest"), "-q", "tests-e2e/clients", *PARALLEL, *session.posargs]
    session.run(*loopback_only, *pytest, env={"CLIENTS_BIN": str(programs)}, external=True)


@nox.session(default=False)
def bench(session: nox.Session) -> None:
    """The installed product beside the reference memory server. Needs Linux and Node."""
    _install(session, "--no-editable", "--compile-bytecode")
    peer = _npm_install(session, PEER) / "mcp-server-memory"
    session.run("python", "scripts/bench.py", str(peer), *session.posargs)


@nox.session(default=False)
def bench_size(session: nox.Session) -> None:
    """The data repository's size after 200 parcels, and after 10,000 saves. Needs Linux."""
    _install(session)
    session.run("python", "scripts/bench_size.py", *session.posargs)


@nox.session(default=False)
def generate(session: nox.Session) -> None:
    """Renew the JSON Schema, the static opening, the command reference and integrations/."""
    _install(session)
    session.run("python", "scripts/generate.py")


@nox.session(default=False)
def pin(session: nox.Session) -> None:
    """Record what this version offers, when it is released."""
    _install(session, "--group=test", "--group=released")
    session.run("pytest", "-q", "tests-e2e/released/write_pins.py")
