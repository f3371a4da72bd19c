"""Reports changed paths as they happen."""

import logging
import os
import threading
from collections.abc import Callable, Sequence
from contextlib import suppress

import watchfiles

log = logging.getLogger(__name__)

# watchfiles wakes at every step, and that is most of an idle node's work.
_STEP_MS = 70
_DEBOUNCE_MS = 40
_LOOK_FOR_FOLDERS_MS = 500


class Watcher(threading.Thread):
    """Calls `changed` with paths, or with None when anything may have changed."""

    def __init__(self, folders: Sequence[str], changed: Callable[[set[str] | None], None]) -> None:
        super().__init__(name="watcher")
        self._folders, self._changed = folders, changed
        self._stopping = threading.Event()
        self.has_failed = False

    def stop(self) -> None:
        self._stopping.set()
        self.join()

    def run(self) -> None:
        try:
            while not self._stopping.is_set():
                with suppress(FileNotFoundError):
                    self._watch_until_folders_change()
        except (OSError, RuntimeError) as error:
            log.warning("Cannot watch the agents' files (%s), so AgentX polls them.", error)
            self.has_failed = True
            self._changed(None)

    def _watch_until_folders_change(self) -> None:
        present = self._present()
        if not present:
            self._stopping.wait(_LOOK_FOR_FOLDERS_MS / 1000)
            return
        batches = watchfiles.watch(
            *present,
            watch_filter=None,
            step=_STEP_MS,
            debounce=_DEBOUNCE_MS,
            rust_timeout=_LOOK_FOR_FOLDERS_MS,
            yield_on_timeout=True,
            stop_event=self._stopping,
            ignore_permission_denied=True,
        )
        for number, batch in enumerate(batches):
            # The first batch proves that the watch is in place; what came before it was missed.
            if number == 0 or batch:
                self._changed({path for _, path in batch} if number else None)
            # A watch follows only the links that were there when it began.
            is_linked = any(os.path.islink(path) and os.path.isdir(path) for _, path in batch)
            if is_linked or self._present() != present:
                return

    def _present(self) -> dict[str, int]:
        found = {}
        for folder in self._folders:
            with suppress(OSError):
                found[folder] = os.stat(folder).st_ino
        return found
