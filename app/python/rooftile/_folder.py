"""A folder for files that must last as long as a result."""

import pathlib
import shutil
import tempfile
import weakref


class TemporaryFolder:
    """A temporary folder, deleted on garbage collection without TemporaryDirectory's warning."""

    def __init__(self) -> None:
        self.path = pathlib.Path(tempfile.mkdtemp(prefix="rooftile-"))
        weakref.finalize(self, shutil.rmtree, self.path, ignore_errors=True)
