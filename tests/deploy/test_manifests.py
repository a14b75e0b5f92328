"""The Dockerfile, the Compose file and the Kubernetes manifests, checked without an engine, a cluster or a network."""

import json
from functools import cache
from pathlib import Path

import kubernetes_validate
import pytest
import yaml

from tests.deploy.programs import DEPLOY, ROOT, run
from tolka.service.api.settings import Settings

KUBERNETES_VERSION = "1.33"
DEFAULTS = Settings()
LONGEST_STOP_SECONDS = DEFAULTS.drain_delay_seconds + DEFAULTS.shutdown_timeout_seconds


@cache
def rendered(variant):
    return run("kustomize", "build", DEPLOY / "kubernetes" / variant)


def resources(variant):
    return {resource["kind"]: resource for resource in yaml.safe_load_all(rendered(variant))}


@pytest.mark.parametrize("variant", ["cpu", "gpu"])
def test_kubernetes_resources_fit_their_schemas(variant):
    assert resources(variant).keys() == {"Deployment", "Service", "HorizontalPodAutoscaler", "PodDisruptionBudget"}
    for resource in resources(variant).values():
        kubernetes_validate.validate(resource, KUBERNETES_VERSION, strict=True)


@pytest.mark.parametrize(("variant", "image", "gpus"), [("cpu", "tolka:cpu", None), ("gpu", "tolka:cuda", 1)])
def test_pods_agree_with_the_server(server, variant, image, gpus):
    pod = resources(variant)["Deployment"]["spec"]["template"]["spec"]
    [container] = pod["containers"]
    assert (container["image"], container["resources"]["limits"].get("nvidia.com/gpu")) == (image, gpus)
    ports = {port["name"]: port["containerPort"] for port in container["ports"]}
    assert ports == {"http": DEFAULTS.http_port, "grpc": DEFAULTS.grpc_port}
    for probe in ("startupProbe", "readinessProbe", "livenessProbe"):
        assert server.http(container[probe]["httpGet"]["path"]).status == 200
    pause_seconds = int(container["lifecycle"]["preStop"]["exec"]["command"][1])
    assert pod["terminationGracePeriodSeconds"] > pause_seconds + LONGEST_STOP_SECONDS


def test_compose_file_is_valid_and_its_mounts_exist():
    services = json.loads(run("docker-compose", "--file", DEPLOY / "compose.yaml", "config", "--format=json"))[
        "services"
    ]
    assert services.keys() == {"tolka", "prometheus", "grafana"}
    assert services["tolka"]["build"]["context"] == str(ROOT)
    mounts = [mount for service in services.values() for mount in service.get("volumes", ())]
    assert all(Path(mount["source"]).exists() for mount in mounts if mount["type"] == "bind")
    assert {port["host_ip"] for service in services.values() for port in service["ports"]} == {"127.0.0.1"}


def test_shell_scripts_pass_shellcheck():
    assert run("shellcheck", *DEPLOY.glob("container/*.sh"), ROOT / "tests/install_programs.sh") == ""


@pytest.mark.slow
def test_trivy_finds_no_fault_in_the_dockerfile_or_the_manifests(tmp_path):
    files = {"Dockerfile": (ROOT / "Dockerfile").read_text(), "cpu.yaml": rendered("cpu"), "gpu.yaml": rendered("gpu")}
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    offline = ("--skip-check-update", "--skip-version-check", "--disable-telemetry", "--cache-dir", tmp_path / "cache")
    results = json.loads(run("trivy", "config", *offline, "--format=json", tmp_path))["Results"]
    assert {result["Target"] for result in results} == files.keys()
    faults = {fault["Title"] for result in results for fault in result.get("Misconfigurations", ())}
    assert faults <= {"Workloads in the default namespace"}  # the namespace is the operator's choice
