"""The slow parts of a start. They get under way on another core, while this one imports the rest of the daemon."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

from edge.capture.live import start_children
from edge.config.capture_times import due_now
from edge.config.schema import Config
from edge.store.claim import claim


class HeadStart:
    """Capture processes that wait to be asked, by camera, and the cameras' models as they load."""

    def __init__(self, config: Config) -> None:
        with suppress(OSError):  # The store explains that.
            claim(config.data_dir).close()  # A second daemon must not take the first one's GPU memory.
        self.children = start_children(due_now(config))
        from edge.model_cache import load_daemon_models  # Slow to import, so the captures start first.

        self.models = ThreadPoolExecutor(1, "loading").submit(load_daemon_models, config)
