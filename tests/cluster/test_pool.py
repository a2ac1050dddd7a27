"""Joining a real Ray cluster on loopback, with logical GPUs."""

import logging
import os
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace
from functools import partial
from importlib import import_module
from pathlib import Path
from unittest import mock

import numpy as np
import pandas as pd
import psutil
import pytest
import ray
from ray import tune
from ray.cluster_utils import Cluster
from ray.core.generated.autoscaler_pb2 import ClusterConfig, NodeGroupConfig
from support import ENDLESS, SEARCH, free_port, ranking, search, toy_rows, wait_for

import fairsearch
from fairsearch.cluster import machine
from fairsearch.cluster.jobs import Failure, run_all
from fairsearch.cluster.pool import LOOPBACK, PRIVATE, RayPool
from fairsearch.config.cluster import ClusterFile
from fairsearch.errors import FairsearchError
from fairsearch.search.classify.jobs import Train
from fairsearch.tracking.store import quieten


@pytest.fixture(scope="module")
def cluster():
    # As `host.start_local` does it, but Ray has been imported already.
    with (
        mock.patch.dict(os.environ, PRIVATE | LOOPBACK),
        mock.patch("ray._private.ray_constants.ENABLE_RAY_CLUSTER", False),
        mock.patch("ray._private.node.Node.start_api_server"),
    ):
        started = Cluster()
        started.add_node(num_cpus=2, object_store_memory=200_000_000, include_dashboard=False, no_monitor=True)
        yield started
        started.shutdown()


@pytest.fixture
def add_node(cluster):
    added = []
    yield lambda **resources: added.append(cluster.add_node(object_store_memory=100_000_000, **resources)) or added[-1]
    for node in added:
        if node in cluster.worker_nodes:
            cluster.remove_node(node)


@pytest.fixture
def in_host(tmp_path_factory, monkeypatch):
    """Has later pools' host processes run a statement first."""
    monkeypatch.syspath_prepend(folder := tmp_path_factory.mktemp("site"))
    return lambda statement: (folder / "sitecustomize.py").write_text(
        "import sys\nif 'cluster.host' in ''.join(sys.orig_argv[3:4]):\n"
        f"    from fairsearch.cluster import capacity; {statement}"
    )


def joined(cluster, **settings):
    return RayPool(ClusterFile(address=cluster.address, **settings))


def cpu_seconds_of_host(while_waiting):
    (host,) = (each for watchdog in psutil.Process().children() for each in watchdog.children() if is_host(each))
    before = sum(host.cpu_times()[:2])
    time.sleep(while_waiting)
    return sum(host.cpu_times()[:2]) - before


def is_host(process):
    with suppress(psutil.Error):
        return "cluster.host" in "".join(process.cmdline())


def test_actors_are_reused_failures_come_back_waiting_is_free_and_the_cluster_outlives_the_pool(cluster, tmp_path):
    def die_once(worker):
        if not (tmp_path / "died").exists():
            (tmp_path / "died").touch()
            os._exit(1)
        return "alive"

    (tmp_path / "folder").mkdir()
    (tmp_path / "folder/file").write_text("travels")
    with joined(cluster, max_workers=1) as pool, pool.experiment(tmp_path / "tune"):
        assert len({pid for _, pid in run_all(pool, [lambda worker: os.getpid()] * 6)}) == 1
        assert list(run_all(pool, [die_once])) == [(0, "alive")]
        shared = pool.share_path(tmp_path / "folder")
        ((_, (path, text)),) = run_all(pool, [lambda worker: (shared.get(), (shared.get() / "file").read_text())])
        assert (path != tmp_path / "folder", text) == (True, "travels")
        numbers = pool.share({"large": np.arange(100_000)})
        ((_, (total, writeable)),) = run_all(
            pool, [lambda worker: ((array := numbers.get()["large"]).sum(), array.flags.writeable)]
        )
        assert (total, writeable) == (4_999_950_000, False)
        ((_, pid),) = run_all(pool, [lambda worker: os.getpid()])
        ticket, ended = pool.submit(lambda worker: 1 / 0), []
        while not ended:
            ended = pool.collect()
        assert ended == [(ticket, Failure("ZeroDivisionError: division by zero"))]
        assert cpu_seconds_of_host(while_waiting=2) < 0.2
        assert list(run_all(pool, [lambda worker: os.getpid()])) == [(0, pid)]
    errors = tune.ResultGrid(tune.ExperimentAnalysis(tmp_path / "tune")).errors
    assert sorted("ZeroDivisionError" in str(error) for error in errors) == [False, True]
    assert not ray.is_initialized()
    with joined(cluster) as pool:
        assert pool.hardware().workers == 2


def test_a_request_that_no_node_meets_says_what_was_asked_and_what_there_is(cluster):
    message = r"No node fits a worker with 1 CPU and 0\.25 GPU: 127\.0\.0\.1 has 2 CPU and 0 GPU"
    with joined(cluster, gpus_per_worker=0.25) as pool, pytest.raises(FairsearchError, match=message):
        pool.hardware()


def test_an_address_with_no_cluster_is_refused():
    with (
        RayPool(ClusterFile(address=f"127.0.0.1:{free_port()}")) as pool,
        pytest.raises(FairsearchError, match="Cannot join"),
    ):
        pool.hardware()


@pytest.mark.slow
def test_four_workers_share_a_gpu_and_spread_over_the_gpus(cluster, add_node, in_host, tmp_path):
    def meet(worker):
        (tmp_path / str(os.getpid())).touch()
        deadline = time.monotonic() + 300
        while len(list(tmp_path.iterdir())) < 8 and time.monotonic() < deadline:
            time.sleep(0.2)
        return os.getpid(), os.environ["CUDA_VISIBLE_DEVICES"], worker.device

    add_node(num_cpus=12, num_gpus=2)
    in_host("capacity.Workers._check_nodes = lambda *_: 8 * 10**9")
    with joined(cluster, gpus_per_worker=0.25) as pool:
        assert (pool.hardware().workers, pool.hardware().gpu_bytes) == (8, 2 * 10**9)
        workers = {found for _, found in run_all(pool, [meet] * 8)}
    assert Counter(found[1:] for found in workers) == {("0", "cuda"): 4, ("1", "cuda"): 4}


@pytest.mark.slow
def test_a_node_that_cannot_do_the_work_is_named(cluster, add_node, in_host):
    add_node(num_cpus=1, num_gpus=1)
    if not machine.gpus():
        refusal = r"The node .*127\.0\.0\.1.* offers a GPU, but its torch"
        with joined(cluster, gpus_per_worker=1) as pool, pytest.raises(FairsearchError, match=refusal):
            pool.hardware()
    in_host("capacity.VERSION = '9.9'")
    refusal = rf"The node .* has fairsearch {fairsearch.__version__}\. Install 9\.9"
    with joined(cluster) as pool, pytest.raises(FairsearchError, match=refusal):
        pool.hardware()


@pytest.mark.slow
def test_a_module_reaches_the_nodes_and_one_that_cannot_import_it_is_named(cluster, tmp_path, monkeypatch):
    (tmp_path / "travels.py").write_text("def job(worker): return __file__")
    (tmp_path / "needy.py").write_text("import stays_here")
    (tmp_path / "stays_here.py").touch()
    monkeypatch.syspath_prepend(tmp_path)
    with joined(cluster, max_workers=1) as pool:
        pool.modules = {"travels"}
        ((_, file),) = run_all(pool, [import_module("travels").job])
        assert (Path(file).name, Path(file).is_relative_to(tmp_path)) == ("travels.py", False)
    refusal = r"The node .*127\.0\.0\.1.* cannot import needy .*No module named 'stays_here'"
    with joined(cluster) as pool:
        pool.modules = {"needy"}
        with pytest.raises(FairsearchError, match=refusal):
            pool.hardware()


@pytest.mark.slow
def test_a_cluster_that_can_scale_up_is_waited_for_up_to_a_limit(cluster, add_node, caplog):
    config = ClusterConfig(node_group_configs=[NodeGroupConfig(name="large", resources={"CPU": 4}, max_count=1)])
    client = cluster.head_node.get_gcs_client()
    client.report_cluster_config(config.SerializeToString())
    try:
        with (
            joined(cluster, cpus_per_worker=4, wait_minutes=0.02) as pool,
            pytest.raises(FairsearchError, match="No node came"),
        ):
            pool.hardware()
        # Ray ties a node's processes to the thread that started them, so the waiting goes on another.
        with joined(cluster, cpus_per_worker=4, wait_minutes=5) as pool, ThreadPoolExecutor() as threads:
            waiting = threads.submit(pool.hardware)
            wait_for(lambda: "The cluster can scale up, so waiting up to 5 minutes" in caplog.text)
            assert not waiting.done()
            add_node(num_cpus=4)
            assert waiting.result().workers == 1
    finally:
        client.report_cluster_config(ClusterConfig().SerializeToString())


@pytest.mark.slow
def test_a_job_whose_worker_never_comes_takes_an_idle_one_or_gives_up(cluster):
    with joined(cluster, cpus_per_worker=2, max_workers=3) as pool:
        assert len({pid for _, pid in run_all(pool, [lambda worker: os.getpid()] * 3)}) == 1
        refusal = r"No worker with 1 CPU and 0 GPU came in 0\.01 minutes .* Free on the cluster: 0 CPU"
        with joined(cluster, wait_minutes=0.01) as second, pytest.raises(FairsearchError, match=refusal):
            list(run_all(second, [lambda worker: None]))


@pytest.mark.slow
def test_a_search_outlives_a_node_and_ends_with_the_undisturbed_ranking(
    cluster, add_node, search_file, tmp_path, caplog, monkeypatch
):
    doomed, caught = add_node(num_cpus=1), tmp_path / "caught"
    doomed_id, submit, collect = doomed.node_id, RayPool.submit, RayPool.collect

    def staged(job, worker):
        """Every pack pauses once. None goes on until the doomed node holds one, which it never gives back."""
        if not job.states:
            return replace(job, seconds=0)(worker)
        if ray.get_runtime_context().get_node_id() == doomed_id:
            caught.touch()
            time.sleep(600)
        while not caught.exists():
            time.sleep(0.05)
        return job(worker)

    def collect_and_sabotage(pool):
        if caught.exists() and doomed in cluster.worker_nodes:
            cluster.remove_node(doomed, allow_graceful=False)
        return collect(pool)

    undisturbed = search(search_file, runs=tmp_path / "undisturbed", cluster={"pack_size": 1})
    monkeypatch.setattr(
        RayPool,
        "submit",
        lambda pool, job, *spec: submit(pool, partial(staged, job) if isinstance(job, Train) else job, *spec),
    )
    monkeypatch.setattr(RayPool, "collect", collect_and_sabotage)
    settings = {"address": cluster.address, "pack_size": 1}
    results = fairsearch.tune(search_file, cluster=settings, runs=tmp_path / "runs")
    assert "A worker died; its pack is tried again" in caplog.text
    assert ranking(results) == ranking(undisturbed)


@pytest.mark.slow
def test_an_interrupt_frees_a_joined_clusters_workers_for_the_next_search(cluster, cli, search_file):
    tune = "tune", "toy.yaml", f"--set=cluster.address={cluster.address}"
    with cli.start(*tune, *ENDLESS) as driver:
        wait_for(lambda: list(cli.folder.glob("runs/toy/states/*")))
        driver.terminate()
        errors = driver.communicate(timeout=10)[1]
    assert driver.returncode == 130, errors
    # This worker needs both of the cluster's cores.
    cli(*tune, "--set=name=next", "--set=cluster.cpus_per_worker=2", "--set=cluster.wait_minutes=1")


def test_the_api_takes_a_data_frame_and_leaves_the_callers_ray_and_mlflow_run_alone(cluster, tmp_path, search_file):
    quieten()
    import mlflow

    loggers = [logging.getLogger(name) for name in ("mlflow", "alembic", "urllib3", "ray.tune")]
    levels = [logger.level for logger in loggers]
    mlflow.set_tracking_uri(uri := f"sqlite:///{tmp_path}/mine.db")
    os.environ.pop("MLFLOW_TRACKING_URI", None)
    ray.init(address=cluster.address)
    try:
        with mlflow.start_run() as mine:
            settings = SEARCH | {"data": SEARCH["data"] | {"path": pd.DataFrame(toy_rows())}}
            results = fairsearch.tune(settings, runs=tmp_path / "api")
            assert (mlflow.active_run().info.run_id, mlflow.get_tracking_uri()) == (mine.info.run_id, uri)
            assert mlflow.get_run(mine.info.run_id).data.metrics == {}
        assert ray.get(ray.put(1)) == 1
        assert RayPool(ClusterFile()).address == cluster.address
    finally:
        ray.shutdown()
        mlflow.set_tracking_uri(None)
    assert ranking(results) == ranking(search(search_file))
    assert results.best.mlflow_run_id
    assert [logger.level for logger in loggers] == levels
