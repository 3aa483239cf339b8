"""Where shards, ensemble members and backtest dates run."""

from collections.abc import Iterator
from concurrent.futures import Executor
from contextlib import contextmanager

from scorer.config import Config
from scorer.errors import ScorerError

CONNECT_SECONDS = 10
WORKER_SECONDS = 60


@contextmanager
def executor(config: Config) -> Iterator[Executor | None]:
    """The config's Dask cluster, or None to work in this process.

    Tasks only compute. Their caller does all the writing, so a task that Dask runs again doubles nothing.
    """
    address = config.model.scheduler
    if address is None:
        yield None
        return
    try:
        from distributed import Client
    except ImportError:
        raise ScorerError("model.scheduler needs Dask. Install scorer with its `dask` extra.") from None
    try:
        client = Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError):
        raise ScorerError(f"No Dask scheduler answers at {address}. Check model.scheduler.") from None
    with client:
        try:
            client.wait_for_workers(1, timeout=WORKER_SECONDS)
        except TimeoutError:
            raise ScorerError(f"The Dask scheduler at {address} has no workers.") from None
        yield client.get_executor(pure=False)
