"""Says how an interface breaks what a release offered.

An interface maps each subject (a name, an argument, a result field) to the facts about it.
"""

from collections.abc import Iterator
from typing import Any, TypedDict


class Facts(TypedDict, total=False):
    """What a caller may rely on. A fact that does not apply is left out."""

    offers: list[str]
    """Types that it takes, ways to pass it, and base classes. The list may grow."""
    choices: list[str]
    """The only values that it has. The list may grow, or go."""
    requires: list[str]
    """Arguments that a caller must give. The list may shrink."""
    returns: list[str]
    """Types that a caller must be ready for. The list may shrink."""
    position: int
    minimum: float
    maximum: float


Interface = dict[str, Facts]


def breaks(released: Interface, current: Interface) -> list[str]:
    """One sentence for each removal or narrowing. A new subject is never a break."""
    found = []
    for subject, then in released.items():
        if subject in current:
            now = current[subject]
            found += [f"{subject} {change}" for change in (*_losses(then, now), *_demands(then, now))]
        else:
            found.append(f"{subject} is gone")
    return found


def released_fields(now: dict[str, Any], then: dict[str, Any]) -> dict[str, Any]:
    """What `show --json` prints now, without the keys that were added since it printed `then`."""
    workspace = {key: now["workspace"][key] for key in then["workspace"]}
    return {key: now[key] for key in then} | {"workspace": workspace}


def _losses(then: Facts, now: Facts) -> Iterator[str]:
    for lost in _missing(then.get("offers", []), now.get("offers", [])):
        yield f"no longer offers {lost}"
    if "choices" in now:
        for lost in _missing(then.get("choices", ["any value"]), now["choices"]):
            yield f"no longer allows {lost}"
    if "position" in then and now.get("position") != then["position"]:
        yield f"is no longer at position {then['position']}"


def _demands(then: Facts, now: Facts) -> Iterator[str]:
    for added in _missing(now.get("requires", []), then.get("requires", [])):
        yield f"now requires {added}"
    for added in _missing(now.get("returns", []), then.get("returns", [])):
        yield f"may now return {added}"
    if "minimum" in now and now["minimum"] > then.get("minimum", float("-inf")):
        yield f"now starts at {now['minimum']}"
    if "maximum" in now and now["maximum"] < then.get("maximum", float("inf")):
        yield f"now ends at {now['maximum']}"


def _missing(wanted: list[str], among: list[str]) -> list[str]:
    return [item for item in wanted if item not in among]
