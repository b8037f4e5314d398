"""A released name, which now lives in `mcp.opening`."""

from .mcp.opening import serve

__all__ = ["serve"]
