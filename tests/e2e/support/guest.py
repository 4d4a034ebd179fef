"""Running a shell script on Debian 12's own kernel, in an emulated machine with no network."""

import base64
import re
import shutil
import subprocess
import tempfile
import time
from pathlib import Path

from support.needs import need, need_tools

KERNEL_PACKAGES = r"^linux-image-6\.1\.0-[0-9]+-cloud-amd64$"
DOWNLOAD_ATTEMPTS = 4
BOOT_ATTEMPTS = 2
TIMEOUT = 900

INIT = """#!/bin/busybox sh
/bin/busybox --install -s /bin
export PATH=/bin HOME=/tmp
mount -t proc proc /proc
mount -t sysfs sysfs /sys
mount -t devtmpfs dev /dev
cd /results
sh /script >log 2>&1
uname -r >release
tar cz . | base64 >/dev/ttyS1
stty -F /dev/ttyS1 sane  # waits until all has been sent
echo "the script has ended"
reboot -f
"""


def output_of(*command, **options):
    return subprocess.run(
        command, capture_output=True, text=True, stdin=subprocess.DEVNULL, check=False, **options
    )


def kernel_packages(apt_options):
    """Newest first."""
    found = output_of("apt-cache", *apt_options, "search", "--names-only", KERNEL_PACKAGES).stdout
    names = [line.split()[0] for line in found.splitlines()]
    return sorted(names, key=lambda name: -int(name.split("-")[3]))


def download_kernel_package(folder):
    """The machine's package lists may be stale or missing; fresh ones are kept in `folder`."""
    apt_options = []
    complaints = ""
    for attempt in range(DOWNLOAD_ATTEMPTS):
        for name in kernel_packages(apt_options)[:2]:
            download = output_of("apt-get", *apt_options, "download", name, cwd=folder)
            if download.returncode == 0:
                return next(folder.glob(f"{name}_*.deb"))
            complaints += download.stderr
        time.sleep(5 * attempt)
        (folder / "lists" / "partial").mkdir(parents=True, exist_ok=True)
        apt_options = ["-o", f"Dir::State::Lists={folder}/lists", "-o", f"Dir::Cache={folder}"]
        complaints += output_of("apt-get", *apt_options, "update").stderr
    return need(False, f"Debian 12's kernel cannot be downloaded\n{complaints}")


def debian_kernel(cache):
    """The image from Debian's package, which is unpacked into `cache` and never installed."""
    image = cache / "vmlinuz-6.1"
    if not image.exists():
        need_tools("apt-get", "dpkg-deb")
        with tempfile.TemporaryDirectory() as name:
            folder = Path(name)
            folder.chmod(0o755)
            package = download_kernel_package(folder)
            subprocess.run(["dpkg-deb", "--extract", package, folder / "files"], check=True)
            cache.mkdir(exist_ok=True)
            shutil.copy(next(folder.glob("files/boot/vmlinuz-*")), cache / "unfinished")
        (cache / "unfinished").rename(image)
    return image


class Guest:
    """The files of a machine that is yet to boot."""

    def __init__(self, folder):
        need_tools("qemu-system-x86_64", "busybox")
        self.folder = folder
        self.root = folder / "root"
        for name in ("bin", "dev", "etc", "proc", "sys", "tmp", "results", "mnt"):
            (self.root / name).mkdir(parents=True)
        for name in ("tmp", "results"):
            (self.root / name).chmod(0o777)
        (self.root / "etc/passwd").write_text("root:x:0:0::/:\nnobody:x:65534:65534::/tmp:\n")
        (self.root / "etc/group").write_text("root:x:0:\nnogroup:x:65534:\n")
        (self.root / "init").write_text(INIT)
        (self.root / "init").chmod(0o755)
        self.add(shutil.which("busybox"))

    def add(self, path, name=None):
        """Copies a program or a library to /bin, and what it links with to its usual place."""
        shutil.copy(path, self.root / "bin" / (name or Path(path).name))
        for library in re.findall(r"(/\S+) \(0x", output_of("ldd", path).stdout):
            copy = self.root / library.lstrip("/")
            copy.parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(library, copy)

    def run(self, kernel, script):
        """Runs `script` as root, and returns a copy of the folder that it ran in."""
        (self.root / "script").write_text(script)
        pack = "busybox find . | busybox cpio -o -H newc -R 0:0 >../initramfs"
        subprocess.run(["sh", "-c", pack], cwd=self.root, check=True, capture_output=True)
        # Emulators have faults of their own, such as when the kernel patches its code.
        for _ in range(BOOT_ATTEMPTS):
            console = self._boot(kernel)
            if "the script has ended" in console:
                break
        assert "the script has ended" in console, console
        results = self.folder / "results"
        results.mkdir()
        archive = base64.b64decode((self.folder / "archive").read_bytes())
        subprocess.run(["tar", "xz", "--no-same-owner"], input=archive, cwd=results, check=True)
        return results

    def _boot(self, kernel):
        # The guest's clocks count instructions, so the host's load cannot change what it measures.
        command = [
            *("qemu-system-x86_64", "-accel", "tcg", "-icount", "shift=2,sleep=off", "-m", "768"),
            *("-nodefaults", "-nic", "none", "-display", "none", "-no-reboot"),
            *("-serial", "file:console", "-serial", "file:archive"),
            *("-kernel", kernel, "-initrd", "initramfs"),
            *("-append", "console=ttyS0 quiet panic=-1 mitigations=off cryptomgr.notests"),
        ]
        try:
            complaints = output_of(*command, cwd=self.folder, timeout=TIMEOUT).stderr
        except subprocess.TimeoutExpired:
            complaints = "the guest did not end"
        console = self.folder / "console"
        return complaints + (console.read_text(errors="replace") if console.exists() else "")
