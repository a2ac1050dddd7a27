"""How many workers a cluster can hold, and whether its nodes can do the work."""

import logging
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from importlib import import_module, metadata
from typing import Any

import ray
from ray._private.state import state
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

from fairsearch.cluster.jobs import Hardware
from fairsearch.config.cluster import ClusterFile
from fairsearch.errors import FairsearchError, counted
from fairsearch.version import VERSION

log = logging.getLogger(__name__)

_NOTICE_AFTER_SECONDS = 45


class Workers:
    """Checks the cluster, and keeps the pool told of how many workers it can have."""

    def __init__(self, cluster: ClusterFile, modules: Sequence[str], tell: Callable[[object], object]) -> None:
        self.cluster, self.own, self.tell = cluster, cluster.address == "local", tell
        share, threads = cluster.gpus_per_worker, cluster.cpus_per_worker
        self.request = {"CPU": float(threads)} | ({"GPU": share} if share else {})
        if not self._nodes():
            self._await_node()
        gpu_bytes = 0 if self.own and not share else self._check_nodes(["fairsearch.cluster.trials", *modules])
        self.hardware = Hardware(self._count(), "cuda" if share else "cpu", threads, int(gpu_bytes * share))
        each = f"{share:g} GPU" if share else f"{threads} CPU"
        log.info("Ray is up: %s of %s.", counted(self.hardware.workers, "worker"), each)
        tell(self.hardware)
        self.counted_at, self.waiting_since, self.noticed = time.monotonic(), 0.0, False

    def watch(self, *, waiting: bool) -> None:
        """`waiting` says that there are jobs, and not one worker."""
        now, minutes = time.monotonic(), self.cluster.wait_minutes
        if now - self.counted_at > 5:
            self.hardware, self.counted_at = replace(self.hardware, workers=self._count()), now
            self.tell(self.hardware)
        self.waiting_since = (self.waiting_since or now) if waiting else 0
        if (waited := now - (self.waiting_since or now)) > 60 * minutes:
            message = f"No worker with {_describe(self.request)} came in {minutes:g} minutes (wait_minutes)."
            self.tell(FairsearchError(f"{message} Free on the cluster: {_describe(ray.available_resources())}."))
        elif waited > _NOTICE_AFTER_SECONDS and not self.noticed:
            log.warning("Waiting up to %g minutes for the cluster to free a worker.", minutes)
        self.noticed = waited > _NOTICE_AFTER_SECONDS

    def _slots(self, resources: Mapping[str, float]) -> int:
        """How many workers fit on a node. A slice never spans two GPUs."""
        by_cores, share = int(resources.get("CPU", 0) // self.request["CPU"]), self.request.get("GPU")
        return min(by_cores, int(resources.get("GPU", 0)) * int(1 / share + 1e-9)) if share else by_cores

    def _nodes(self) -> list[dict[str, Any]]:
        return [node for node in ray.nodes() if node["Alive"] and self._slots(node["Resources"])]

    def _count(self) -> int:
        """A limit above what a joined cluster has makes its autoscaler add nodes."""
        limit, room = self.cluster.max_workers, max(1, sum(self._slots(node["Resources"]) for node in self._nodes()))
        return room if limit == "auto" else min(limit, room) if self.own else limit

    def _await_node(self) -> None:
        """Only a cluster whose autoscaler can add a fitting node is waited for."""
        has = [f"{n['NodeManagerAddress']} has {_describe(n['Resources'])}" for n in ray.nodes() if n["Alive"]]
        shortage = f"No node fits a worker with {_describe(self.request)}: {'; '.join(has[:10])}."
        groups, minutes = getattr(state.get_cluster_config(), "node_group_configs", []), self.cluster.wait_minutes
        if not any(group.max_count != 0 and self._slots(group.resources) for group in groups):
            raise FairsearchError(f"{shortage} Change the cluster file, or add a node.")
        log.warning("%s The cluster can scale up, so waiting up to %g minutes for a node.", shortage, minutes)
        if not (demand := ray.util.placement_group([self.request])).wait(60 * minutes):
            raise FairsearchError(f"{shortage} No node came in {minutes:g} minutes (wait_minutes).")
        ray.util.remove_placement_group(demand)

    def _check_nodes(self, modules: Sequence[str]) -> int:
        """Refuse a cluster in which a node that will get work lacks the code; returns its least GPU memory."""

        def inspect(wants_gpu: bool) -> int | str:
            # Defined here so that it travels by value, and runs on a node that has no fairsearch.
            try:
                for module in modules:
                    import_module(module)
                torch = metadata.version(module := "torch")
            except Exception as error:
                return f"cannot import {module} ({type(error).__name__}: {error}). Install what is missing there."
            if (version := import_module("fairsearch").__version__) != VERSION:
                return f"has fairsearch {version}. Install {VERSION} there."
            if wants_gpu and not (devices := import_module("fairsearch.training.devices")).usable_gpus():
                return f"offers a GPU, but its torch {torch} finds none. {devices.gpu_advice() or ''}".strip()
            return import_module("torch").cuda.get_device_properties(0).total_memory if wants_gpu else 0

        nodes, task = self._nodes(), ray.remote(num_cpus=0, max_calls=1)(inspect)
        places = [NodeAffinitySchedulingStrategy(node["NodeID"], soft=True) for node in nodes]
        answers = ray.get([task.options(scheduling_strategy=place).remote("GPU" in self.request) for place in places])
        for node, answer in zip(nodes, answers, strict=True):
            if isinstance(answer, str):
                raise FairsearchError(f"The node {node['NodeManagerHostname']} ({node['NodeManagerAddress']}) {answer}")
        return min(answers)


def _describe(resources: Mapping[str, float]) -> str:
    return f"{resources.get('CPU', 0):g} CPU and {resources.get('GPU', 0):g} GPU"
