"""A cluster of one node for the tests: Open MPI, and Slurm's daemons in a temporary folder.

Both listen on every interface that they can find. So the tests run in namespaces of their own,
where there is only the loopback interface, and where no process can outlive them.
"""

import fcntl
import getpass
import os
import re
import shlex
import shutil
import socket
import struct
import subprocess
import sys
import time

import harness

PATIENCE_S = 120
INSIDE = "CLUSTER_IS_ISOLATED"
SEARCH_PATH = os.environ["PATH"] + ":/usr/sbin"
SLURM_PROGRAMS = "munged", "slurmctld", "slurmd", "srun", "sbatch", "scancel", "sinfo", "squeue"
MPI_PROGRAMS = "mpicc", "mpirun", "ompi_info"
SIOCSIFFLAGS, SIOCSIFADDR, IFF_UP = 0x8914, 0x8916, 1

SLURM_CONF = """
ClusterName=test
SlurmctldHost=localhost(127.0.0.1)
SlurmUser={user}
SlurmdUser={user}
AuthType=auth/munge
AuthInfo=socket={folder}/munge.socket
StateSaveLocation={folder}/state
SlurmdSpoolDir={folder}/spool
SlurmctldPidFile={folder}/slurmctld.pid
SlurmdPidFile={folder}/slurmd.pid
TmpFS={folder}
MailProg=/bin/true
ProctrackType=proctrack/linuxproc
SelectType=select/cons_tres
SchedulerParameters=batch_sched_delay=0,sched_min_interval=0
SlurmdParameters=config_overrides
KillWait={patience}
NodeName=localhost NodeAddr=127.0.0.1 CPUs=16
PartitionName=all Nodes=localhost Default=YES State=UP
"""


def lacking(programs):
    return [name for name in programs if not shutil.which(name, path=SEARCH_PATH)]


def isolate():
    """Starts this script again in new namespaces, and returns only there."""
    if INSIDE in os.environ:
        socket.sethostname("localhost")
        with socket.socket() as handle:
            fcntl.ioctl(handle, SIOCSIFFLAGS, struct.pack("16sH22x", b"lo", IFF_UP))
            # Slurm's look-ups find nothing on a machine whose only address is 127.0.0.1.
            fcntl.ioctl(handle, SIOCSIFADDR, struct.pack(
                "16sH2x4s16x", b"lo:1", socket.AF_INET, socket.inet_aton("127.0.0.2")))
        return
    unshare = ["unshare", "--net", "--uts", "--ipc", "--pid", "--mount-proc", "--kill-child",
               *(["--map-current-user", "--keep-caps"] if os.geteuid() else [])]
    if lacking(["unshare"]) or subprocess.run([*unshare, "true"]).returncode:
        print("skipped, since namespaces do not work here")
        sys.exit(harness.SKIPPED)
    # Process 1 must reap orphans, such as cuwhy's writer, as a shell does while it waits.
    os.execvpe("unshare", [*unshare, "sh", "-c", '"$@"; exit $?', "sh", sys.executable, "-B",
                           *sys.argv], {**os.environ, INSIDE: "1"})


def wait_until(condition, what):
    deadline = time.monotonic() + PATIENCE_S
    while not condition():
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.05)


def node_environment():
    """As a user's on a node whose CUDA is the stand-in, and without any job that we run in."""
    standin = harness.BUILD / "tests" / "standin"
    kept = {name: value for name, value in os.environ.items() if not name.startswith(
        ("CUDA_", "CUWHY_", "RANK", "WORLD_SIZE", "OMPI_", "PMI", "SLURM", "SBATCH", "SRUN"))}
    return {**kept, "PATH": f"{harness.CUWHY.parent}:{SEARCH_PATH}", "LC_ALL": "C",
            "LD_LIBRARY_PATH": str(standin), "CUWHY_CUPTI": str(standin / "libcupti.so"),
            "OMPI_ALLOW_RUN_AS_ROOT": "1", "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
            "OMPI_MCA_pml": "ob1", "OMPI_MCA_btl": "self,vader",
            "OMPI_MCA_oob_tcp_if_include": "lo",
            # Ranks spin, as with a core each. One that yields on a busy machine is hardly sampled.
            "OMPI_MCA_mpi_yield_when_idle": "0"}


def build_solver(folder):
    """Not built by make, which would then need to know about MPI."""
    flags = re.search(r"(?m)^CUDA_CPPFLAGS = *(.*)", (harness.BUILD / "Makefile").read_text())[1]
    tests = harness.SOURCE / "tests"
    subprocess.run(["mpicc", "-g", "-O1", f"-I{tests}", *shlex.split(flags),
                    "-o", folder / "solver", tests / "launchers" / "solver.c",
                    harness.BUILD / "tests" / "tracer" / "libscenarios.a",
                    harness.BUILD / "tests" / "standin" / "libcudart.so.13"], check=True)
    return folder / "solver"


class Slurm:
    """Each daemon stays in the foreground, as a child of this process."""

    def __init__(self, folder):
        self.folder, self.daemons = folder, []
        self.settings = {"SLURM_CONF": str(folder / "slurm.conf")}

    def _start(self, *command):
        with open(self.folder / f"{command[0]}.log", "w") as log:
            self.daemons.append(subprocess.Popen(
                command, env={"PATH": SEARCH_PATH, **self.settings}, cwd=self.folder,
                stdin=subprocess.DEVNULL, stdout=log, stderr=log))

    def _await(self, condition, what):
        def holds():
            assert all(daemon.poll() is None for daemon in self.daemons), self.logs()
            return condition()
        wait_until(holds, what)

    def ask(self, *command):
        return subprocess.run(command, env={"PATH": SEARCH_PATH, **self.settings}, text=True,
                              capture_output=True, timeout=PATIENCE_S).stdout.strip()

    def logs(self):
        return "".join(log.read_text() for log in sorted(self.folder.glob("*.log")))

    def start(self):
        folder = self.folder
        (folder / "slurm.conf").write_text(
            SLURM_CONF.format(folder=folder, user=getpass.getuser(), patience=PATIENCE_S))
        (folder / "state").mkdir()
        (folder / "spool").mkdir()
        (folder / "munge.key").touch(0o600)
        (folder / "munge.key").write_bytes(os.urandom(128))
        # Without --force it wants a socket that all users can reach.
        self._start("munged", "--foreground", "--force", f"--socket={folder}/munge.socket",
                    *(f"--{name}-file={folder}/munge.{name}" for name in ("key", "pid", "seed")))
        self._await((folder / "munge.socket").exists, "munged")
        self._start("slurmctld", "-D", "-i")
        self._start("slurmd", "-D", "-N", "localhost")
        self._await(lambda: self.ask("sinfo", "--noheader", "--format=%T") == "idle", "the node")

    def stop(self):
        """Nothing that they would save is needed again."""
        for daemon in reversed(self.daemons):
            daemon.kill()
            daemon.wait()
