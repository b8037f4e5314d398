"""Which tools may use the network. The static opening needs this too, so it loads nothing heavy."""

from session_handoff_store.config import Config


def may_use_network(tool: str, config: Config) -> bool:
    """A resume pulls whenever its `sync` argument says so, whatever the configuration says."""
    return tool == "memory_resume" or (tool == "memory_checkpoint" and config.pushes)
