"""The steps from which the tests of tasks build their scenes."""

from repos import commit, git, write
from use_cases import threads


def edit(session, request, name):
    write(session.cwd / name, request)
    return session.ask(request).edit(name)


def titles(repo):
    return [each.entry.objective for each in threads(repo)]


def names(repo):
    return [each.entry.thread for each in threads(repo)]


def handle(session):
    return session.id[-6:].lower()


def merge(repo, branch):
    commit(repo, f"Finish {branch}", **{f"{branch}.py": "done\n"})
    git(repo, "switch", "main")
    git(repo, "merge", "--no-ff", "-m", "Merge", branch)
