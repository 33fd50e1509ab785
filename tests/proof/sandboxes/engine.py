"""A Podman with storage of its own, and small images made from this machine's programs."""

import re
import shutil
import subprocess
import tarfile
from pathlib import Path

PROGRAMS = (
    "bash cat chmod chown cp dd env find grep head id ln ls mkdir readlink rm setsid sh sleep"
)
PROGRAMS += " socat stat tail touch true"


def configure(folder):
    """Variables for a Podman that needs no systemd or overlay file system, as in many CI jobs."""
    (folder / "containers.conf").write_text(
        '[containers]\ndefault_ulimits = ["nofile=1024:1024", "nproc=1024:1024"]\n'
        '[engine]\nruntime = "runc"\ncgroup_manager = "cgroupfs"\nevents_logger = "file"\n'
        f'lock_type = "file"\ntmp_dir = "{folder}/tmp"\n'
        f'[network]\nnetwork_config_dir = "{folder}/networks"\n'
    )
    (folder / "storage.conf").write_text(
        f'[storage]\ndriver = "vfs"\ngraphroot = "{folder}/images"\nrunroot = "{folder}/run"\n'
        f'rootless_storage_path = "{folder}/images"\n'
    )
    return {
        "CONTAINERS_CONF": str(folder / "containers.conf"),
        "CONTAINERS_STORAGE_CONF": str(folder / "storage.conf"),
    }


def podman(*words):
    return subprocess.run(["podman", *words], check=True, capture_output=True, text=True).stdout


def make_image(name, root, *changes):
    """An image of that folder, with a shell and a few programs added."""
    programs = {f"bin/{each}": shutil.which(each) for each in PROGRAMS.split()}
    linked = subprocess.run(["ldd", *programs.values()], capture_output=True, text=True).stdout
    libraries = {path[1:]: path for path in re.findall(r"(/\S+) \(0x", linked)}
    (root / "etc").mkdir(parents=True, exist_ok=True)
    (root / "etc/passwd").write_text("root:x:0:0::/root:/bin/bash\nnobody:x:65534:65534::/:\n")
    archive = root.with_suffix(".tar")
    with tarfile.open(archive, "w") as tar:
        tar.add(root, ".")
        for place, path in (programs | libraries).items():
            tar.add(Path(path).resolve(), place)
    podman("import", *(f"--change={change}" for change in changes), str(archive), name)
    archive.unlink()
    return name
