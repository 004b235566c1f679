"""A real Slurm of two nodes on loopback, with fake GPUs of two types."""

import os
import shutil
import socket
import subprocess
import tempfile
import time
from pathlib import Path

import pytest

CONFIGURATION = """
ClusterName=test
SlurmctldHost={host}(127.0.0.1)
SlurmctldPort={ports[0]}
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
SlurmUser=root
AuthInfo=socket={folder}/munge.socket
StateSaveLocation={folder}/state
SlurmdSpoolDir={folder}/%n
SlurmctldPidFile={folder}/controller.pid
SlurmdPidFile={folder}/%n.pid
SlurmctldLogFile={folder}/controller.log
SlurmdLogFile={folder}/%n.log
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SlurmdParameters=config_overrides
SchedulerParameters=batch_sched_delay=0,sched_min_interval=0
MinJobAge={remembers}
ReturnToService=2
GresTypes=gpu
NodeName=n1 {local} Port={ports[1]} Gres=gpu:fast-80gb:2
NodeName=n2 {local} Port={ports[2]} Gres=gpu:slow:1
PartitionName=all Nodes=n1,n2 Default=YES State=UP
"""


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


def wait_for(condition, what):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline, f"{what} did not start"
        time.sleep(0.2)


@pytest.fixture(scope="session")
def slurm():
    yield from cluster(remembers=7200)


@pytest.fixture
def forgetful_slurm():
    yield from cluster(remembers=2)


def cluster(remembers):
    """The environment in which Slurm's commands reach a cluster without accounting."""
    assert os.geteuid() == 0, "slurmd must run as root"
    folder = Path(tempfile.mkdtemp(prefix="slurm"))
    folder.chmod(0o755)
    settings = folder / "slurm.conf"
    settings.write_text(
        CONFIGURATION.format(
            host=socket.gethostname().split(".")[0],
            ports=[free_port() for _ in range(3)],
            folder=folder,
            remembers=remembers,
            local="NodeHostname=localhost NodeAddr=127.0.0.1 CPUs=4 RealMemory=16000",
        )
    )
    (folder / "gres.conf").write_text(
        f"NodeName=n1 Name=gpu Type=fast-80gb File={folder}/gpu[0-1]\n"
        f"NodeName=n2 Name=gpu Type=slow File={folder}/gpu2\n"
    )
    for number in range(3):
        (folder / f"gpu{number}").symlink_to(os.devnull)  # Slurm wants a character device
    for name in ("state", "n1", "n2", "bin"):
        (folder / name).mkdir()
    # Snakemake's job step clears Slurm's variables before it calls srun.
    wrapper = folder / "bin/srun"
    wrapper.write_text(f'#!/bin/sh\nSLURM_CONF={settings} exec {shutil.which("srun")} "$@"\n')
    wrapper.chmod(0o755)
    env = os.environ | {"SLURM_CONF": str(settings), "PATH": f"{folder}/bin:{os.environ['PATH']}"}

    daemons = []

    def start(*command):
        daemons.append(
            subprocess.Popen(command, env=env, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        )

    def idle_nodes():
        listing = subprocess.run(
            ["sinfo", "-hNt", "idle"], env=env, capture_output=True, check=False
        )
        return len(listing.stdout.splitlines())

    try:
        subprocess.run(["mungekey", "-c", "-k", folder / "munge.key"], check=True)
        files = [f"--{kind}-file={folder}/munge.{kind}" for kind in ("key", "pid", "log", "seed")]
        start("munged", "--foreground", f"--socket={folder}/munge.socket", *files)
        wait_for((folder / "munge.socket").exists, "munge")
        start("slurmctld", "-D", "-c")
        start("slurmd", "-D", "-N", "n1")
        start("slurmd", "-D", "-N", "n2")
        wait_for(lambda: idle_nodes() == 2, "Slurm")
        yield env
        subprocess.run(["scancel", "--partition", "all"], env=env, check=False)
    finally:
        for daemon in reversed(daemons):
            daemon.terminate()
            daemon.wait(timeout=60)
        shutil.rmtree(folder)
