import os

import pytest

from tolka.service.engine.cpus import usable_cpus

V1 = {"cpu,cpuacct/cpu.cfs_period_us": "100000\n"}


@pytest.mark.parametrize(
    ("membership", "files", "expected"),
    [
        ("0::/", {"cpu.max": "300000 100000\n"}, 3),
        ("0::/", {"cpu.max": "50000 100000\n"}, 1),
        ("0::/", {"cpu.max": "max 100000\n"}, 64),
        ("0::/pod/app", {"pod/app/cpu.max": "max 100000\n", "pod/cpu.max": "250000 100000\n"}, 2),
        ("5:memory:/\n4:cpu,cpuacct:/docker/abc", V1 | {"cpu,cpuacct/cpu.cfs_quota_us": "400000\n"}, 4),
        ("4:cpu,cpuacct:/", V1 | {"cpu,cpuacct/cpu.cfs_quota_us": "-1\n"}, 64),
        (None, {}, 64),
    ],
)
def test_threads_follow_the_quota(tmp_path, monkeypatch, membership, files, expected):
    monkeypatch.setattr(os, "sched_getaffinity", lambda pid: range(64), raising=False)
    files = {f"sys/fs/cgroup/{name}": text for name, text in files.items()}
    for name, text in (files | ({"proc/self/cgroup": membership} if membership else {})).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    assert usable_cpus(tmp_path) == expected
