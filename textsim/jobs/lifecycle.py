"""What every job does around its stages: lock, resume, commit and clean up."""

import hashlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass

from textsim import __version__
from textsim.engines.base import Engine
from textsim.errors import InputError, UsageError
from textsim.results import publishing
from textsim.results.manifest import Manifest
from textsim.results.publishing import WORK_FOLDER
from textsim.settings import Settings
from textsim.storage import Location
from textsim.storage.lease import Lease
from textsim.storage.local import flush_ahead


def _digest(value: object) -> str:
    return hashlib.sha256(ascii(value).encode()).hexdigest()


@dataclass
class Workspace:
    """The locked output or store, and the scratch in which its next result is made."""

    engine: Engine
    root: Location
    steps: Location
    lease: Lease

    def resume(self, identity: object) -> None:
        """Keep the steps of an earlier try only if it was at the very same job."""
        marker = self.steps / "job"
        digest = _digest([__version__, self.engine.name, identity]).encode()
        if not marker.exists() or marker.read() != digest:
            self.discard()
            marker.write(digest)
        self.engine.folder, self.engine.before_keeping = self.steps, self.lease.check
        self.engine.for_publishing = flush_ahead

    def discard(self) -> None:
        (self.steps / "job").delete()
        self.steps.delete()

    def commit(self, file: Location, manifest: Manifest, files: Mapping[str, Location]) -> None:
        self.lease.check()
        manifest.textsim_version, manifest.engine = __version__, self.engine.name
        manifest.resumed_steps = self.engine.resumed
        (self.steps / "job").delete()  # The steps are about to lose their files.
        publishing.publish(self.root, file, manifest, files)


@contextmanager
def locked(
    engine: Engine, root: Location, settings: Settings, locks: Location | None = None
) -> Iterator[Workspace]:
    if (entry := root.entry()) and not entry.is_folder:
        raise UsageError(f"{root} is a file. The result needs a folder.")
    own = root / WORK_FOLDER
    scratch, locks = own, locks or own / "locks"
    if settings.work_dir:
        scratch = engine.locate(settings.work_dir) / f"textsim-{_digest(str(root))[:12]}"
    engine.start()
    try:
        with Lease(locks, root, engine.progress.say) as lease:
            publishing.finish_interrupted(root)
            workspace = Workspace(engine, root, scratch / "steps", lease)
            try:
                yield workspace
            except InputError:  # Mended input is another job, so nothing could be resumed.
                engine.halt()
                if lease.is_held():
                    workspace.discard()
                raise
            except BaseException:
                engine.halt()
                raise
            workspace.discard()
            (own / "steps").delete()  # Of a try without --work-dir.
    finally:
        with suppress(Exception):  # The JVM may be gone, which is then the error to show.
            for folder in [locks, own / "incoming", scratch, own] + [root] * (entry is None):
                folder.delete_if_empty()
