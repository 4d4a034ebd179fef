"""The three ways to install, each from a fresh clone, each ending in a real recording."""

import os
import shlex
import shutil
from pathlib import Path

import pytest

from support.needs import need, need_root, need_tools

pytestmark = pytest.mark.slow

BUILD_TIMEOUT = 1500

# Runs where Sonde is on the PATH, in a folder that has nothing to do with the checkout.
MAIN_JOB = """
    set -e
    cc -O2 -g "$EXAMPLE" -o main
    for engine in auto timer; do
        sonde record -q --engine $engine -o $engine.sonde -- ./main > /dev/null
        sonde report --json $engine.sonde | grep -q '"main"'
        sonde export $engine.sonde -f html | grep -qi '<!doctype html>'
    done
"""

INSTALLED = [
    "bin/sonde",
    "include/sonde.h",
    "lib*/**/libsonde.so",
    "lib*/**/pkgconfig/sonde.pc",
    "share/man/man1/sonde.1*",
    "share/man/man1/sonde-record.1*",
    "share/bash-completion/completions/sonde",
    "share/zsh/*/_sonde",
    "share/fish/vendor_completions.d/sonde.fish",
    "share/sonde/sonde.proto",
]


@pytest.fixture(scope="module")
def clone(module_sonde, repository):
    need((repository / ".git").exists(), "this is no git checkout")
    folder = module_sonde.folder / "clone"
    module_sonde.execute("git", "clone", "-q", f"file://{repository}", folder)
    return folder


def assert_complete(prefix):
    assert [pattern for pattern in INSTALLED if not list(prefix.glob(pattern))] == []


def main_job_for_both_users(clone, folder):
    """A script that does the main job as root and as nobody."""
    example = shutil.copy(clone / "examples" / "wordfreq.c", folder)
    job = f"env EXAMPLE={example} XDG_CACHE_HOME=$PWD/cache sh -c {shlex.quote(MAIN_JOB)}"
    return f"""
        mkdir -m 777 {folder}/root {folder}/nobody
        cd {folder}/root; {job}
        cd {folder}/nobody; setpriv --reuid nobody --regid nogroup --clear-groups {job}
    """


def test_a_clone_runs_the_demo_and_installs_to_any_prefix(sonde, clone):
    need_root("recording as two users")
    demo = sonde.execute(clone / "scripts" / "demo", timeout=BUILD_TIMEOUT)
    assert "wordfreq.c" in demo.stdout
    assert (clone / "build" / "demo" / "profile.html").exists()

    prefix = sonde.folder / "some prefix"
    sonde.execute(clone / "scripts" / "build", f"--prefix={prefix}", timeout=BUILD_TIMEOUT)
    sonde.execute("meson", "install", "-C", clone / "build")
    shutil.rmtree(clone / "build")
    assert_complete(prefix)
    path = {"PATH": f"{prefix}/bin:/usr/sbin:/usr/bin:/sbin:/bin"}
    sonde.execute("sh", "-ec", main_job_for_both_users(clone, sonde.folder), env=path)


def package(sonde, clone, kind):
    made = sonde.execute(clone / "scripts" / "package", kind, sonde.folder, timeout=BUILD_TIMEOUT)
    return Path(made.stdout.splitlines()[-1])


def test_the_debian_package_installs_and_works(sonde, clone):
    need_root("installing a package")
    need_tools("dpkg", "unshare")
    deb = package(sonde, clone, "deb")
    sonde.execute("dpkg", "-x", deb, "unpacked")
    assert_complete(sonde.folder / "unpacked" / "usr")

    # The overlays keep the installation from reaching this machine.
    script = f"""
        mkdir layers; mount -t tmpfs none layers
        for name in usr etc var; do
            mkdir layers/$name layers/$name-work
            mount -t overlay none /$name \\
                -o lowerdir=/$name,upperdir=$PWD/layers/$name,workdir=$PWD/layers/$name-work
        done
        dpkg --no-triggers -i {deb}
        ldconfig
        echo '#include <sonde.h>
              int main(void) {{ sonde_start(); return 0; }}' > user.c
        cc -Werror user.c $(pkg-config --cflags --libs sonde) -o user
        ./user
        {main_job_for_both_users(clone, sonde.folder)}
    """
    path = {"PATH": "/usr/sbin:/usr/bin:/sbin:/bin"}
    sonde.execute("unshare", "--mount", "sh", "-ec", script, env=path)


def test_the_tarball_builds_without_npm(sonde, clone):
    sonde.execute("tar", "-xf", package(sonde, clone, "tarball"))
    (tree,) = [path for path in sonde.folder.glob("sonde-*") if path.is_dir()]
    traps = sonde.folder / "traps"
    traps.mkdir()
    for name in ("node", "nodejs", "npm", "npx"):
        (traps / name).symlink_to("/bin/false")
    path = {"PATH": f"{traps}:{os.environ['PATH']}"}
    sonde.execute(tree / "scripts" / "build", "-Doptimization=0", env=path, timeout=BUILD_TIMEOUT)
    page = sonde.execute(tree / "build" / "sonde", "export", "-", "-f", "html", input="main 1\n")
    assert page.stdout.lower().startswith("<!doctype html>")


def test_the_build_is_hardened(sonde):
    need_tools("readelf")
    facts = sonde.execute("readelf", "-W", "--dynamic", "--segments", "--dyn-syms", sonde.path)
    for mark in ("BIND_NOW", "PIE", "GNU_RELRO", "__stack_chk_fail", "printf_chk"):
        assert mark in facts.stdout
    (stack,) = [line for line in facts.stdout.splitlines() if "GNU_STACK" in line]
    assert " RW " in stack
