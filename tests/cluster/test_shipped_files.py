import json
import os
import re
import subprocess
import sys
from pathlib import Path

import jsonschema
import ray
from support import ROOT

from fairsearch.config.document import read_document


def test_the_launcher_file_fits_rays_schema():
    schema = json.loads((Path(ray.__file__).parent / "autoscaler/ray-schema.json").read_text())
    values = read_document(ROOT / "clusters/launcher-aws.yaml").values
    validator = jsonschema.validators.validator_for(schema)(schema)
    assert [error.message for error in validator.iter_errors(values)] == []
    assert not validator.is_valid(values | {"max_wrokers": 1})


def test_the_kuberay_job_keeps_its_runs_on_a_volume_of_the_head():
    job = read_document(ROOT / "clusters/kuberay-job.yaml").values["spec"]
    head = job["rayClusterSpec"]["headGroupSpec"]["template"]["spec"]
    (mount,), (volume,) = head["containers"][0]["volumeMounts"], head["volumes"]
    assert f"--runs {mount['mountPath']}/runs" in job["entrypoint"]
    assert (volume["name"], "persistentVolumeClaim" in volume) == (mount["name"], True)


def test_every_aws_node_names_its_image():
    nodes = read_document(ROOT / "clusters/launcher-aws.yaml").values["available_node_types"].values()
    assert all(node["node_config"]["ImageId"] not in ("", "latest_dlami") for node in nodes)


def test_the_kuberay_job_has_what_this_ray_needs():
    path = ROOT / "clusters/kuberay-job.yaml"
    cluster = read_document(path).values["spec"]["rayClusterSpec"]
    assert cluster["authOptions"] == {"mode": "token"}
    assert cluster["rayVersion"].split(".")[:2] == ray.__version__.split(".")[:2]
    assert f"ray[default]=={cluster['rayVersion']}" in path.read_text()


def test_every_slurm_step_asks_for_the_jobs_cores_and_names_nodes_as_slurm_does(tmp_path):
    for name in ("srun", "ray", "fairsearch"):
        (tmp_path / name).write_text(f'#!/bin/sh\necho {name} "$@"\n')
        (tmp_path / name).chmod(0o755)
    (tmp_path / "python").symlink_to(sys.executable)
    job = {"SLURM_JOB_ID": "7", "SLURM_CPUS_PER_TASK": "8", "SLURM_JOB_NUM_NODES": "3", "TMPDIR": str(tmp_path)}
    job["SLURMD_NODENAME"] = "slurms-name"
    job["PATH"] = f"{tmp_path}:{os.environ['PATH']}"
    said = subprocess.check_output(["bash", ROOT / "clusters/slurm.sh", "a.yaml"], env=job, text=True).splitlines()
    steps = [line for line in said if line.startswith("srun")]
    assert len(steps) == 2
    assert all("--cpus-per-task 8" in step and "--num-cpus 8" in step for step in steps)
    assert sorted(re.search(r"--(?:nodelist|exclude) \S+", step)[0] for step in steps) == [
        "--exclude slurms-name",
        "--nodelist slurms-name",
    ]
    assert sum(line.startswith("fairsearch tune a.yaml") and line.endswith(":20007") for line in said) == 1
