"""The chat window."""

from ui.window.server import serve

__all__ = ["serve"]
