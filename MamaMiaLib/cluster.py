"""Joining a Ray cluster, or starting one that keeps to this machine."""

import logging
import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from unittest.mock import patch

from MamaMiaLib.errors import MamaMiaError, require_extra

LOCAL = "local"
_TOKEN = secrets.token_hex(32)


@contextmanager
def ray_cluster(address: str = LOCAL) -> Iterator[dict[str, float]]:
    """Connect for the length of the block, and give the cluster's resources."""
    require_extra("ray", "ray")
    with patch.dict(os.environ, _settings(address)):  # Ray reads some as it is imported.
        import ray
        from ray._private.node import Node

        try:
            # Even with the dashboard and usage reports off, their process asks clouds where it is.
            with patch.object(Node, "start_api_server"):
                ray.init(address, logging_level=logging.ERROR, log_to_driver=False)
        except (ConnectionError, RuntimeError, ValueError) as error:
            raise MamaMiaError(
                f"There is no Ray cluster to use at {address} ({error}). Give the HOST:PORT of "
                f"its head, from one of its machines, or '{LOCAL}'."
            ) from error
        try:
            yield ray.cluster_resources()
        finally:
            ray.shutdown()


def _settings(address: str) -> dict[str, str]:
    settings = {"RAY_USAGE_STATS_ENABLED": "0"}
    if address == LOCAL or address.startswith(("127.", "localhost:")):
        settings["RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER"] = "0"  # On any system: loopback only.
    if address == LOCAL:  # Whoever reaches a cluster can run code on it.
        settings |= {"RAY_AUTH_MODE": "token", "RAY_AUTH_TOKEN": _TOKEN}
    return settings
