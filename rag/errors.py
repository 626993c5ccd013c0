"""Every expected failure. A message names the cause and, where there is one, the fix."""


class RagError(Exception):
    """Base class of the failures that a user can cause or mend."""


class SettingsError(RagError):
    """A setting or an argument is unknown or has a wrong value."""


class FilterError(RagError):
    """A `where` filter cannot be applied."""


class LibraryError(RagError):
    """A library cannot be opened or written as asked."""


class SourceError(RagError):
    """A path is missing, or a file cannot be read."""


class ModelError(RagError):
    """A model cannot be found, loaded or reached."""
