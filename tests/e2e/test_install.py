"""The three ways to install, each from a fresh clone, each ending in a real recording."""

import gzip
import os
import re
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
    "share/doc/sonde/README.md",
    "share/doc/sonde/docs/tutorial.md",
    "share/doc/sonde/examples/wordfreq.c",
]


@pytest.fixture(scope="module")
def clone(module_sonde, repository):
    need((repository / ".git").exists(), "this is no git checkout")
    folder = module_sonde.folder / "clone"
    module_sonde.execute("git", "clone", "-q", f"file://{repository}", folder)
    return folder


def assert_complete(tree, prefix):
    """`tree` holds what was installed for use under `prefix`."""
    assert [pattern for pattern in INSTALLED if not list(tree.glob(pattern))] == []

    for name in ("agent", "server"):
        unit = (tree / f"lib/systemd/system/sonde-{name}.service").read_text()
        command = shlex.split(re.search(r"^ExecStart=(.*)", unit, re.M)[1])
        assert command[:2] == [f"{prefix}/bin/sonde", name]

    for page in tree.glob("share/doc/sonde/**/*.md"):
        for target in re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text()):
            assert (page.parent / target).exists(), f"{page.name} links to {target}"

    (page,) = tree.glob("share/man/man1/sonde.1*")
    text = gzip.decompress(page.read_bytes()).decode() if page.suffix == ".gz" else page.read_text()
    assert f"{prefix}/share/doc/sonde/README.md" in text.replace("\\-", "-")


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
    assert_complete(prefix, prefix)
    path = {"PATH": f"{prefix}/bin:/usr/sbin:/usr/bin:/sbin:/bin"}
    sonde.execute("sh", "-ec", main_job_for_both_users(clone, sonde.folder), env=path)


def package(sonde, clone, kind):
    made = sonde.execute(clone / "scripts" / "package", kind, sonde.folder, timeout=BUILD_TIMEOUT)
    return Path(made.stdout.splitlines()[-1])


def assert_depends_on_what_it_loads(sonde, deb, executable):
    """Every library that the executable names is in a package that apt cannot leave out."""
    depends = sonde.execute("dpkg-deb", "--field", deb, "Depends").stdout.split(",")
    required = [entry.split()[0] for entry in depends if "|" not in entry]
    files = sonde.execute("dpkg", "--listfiles", *required).stdout
    named = re.findall(r"\0(lib[\w-]+\.so\.\d+)(?=\0)", executable.read_text("latin-1"))
    assert any(name.startswith("libcapstone") for name in named)
    # Either build of libcurl will do.
    provided = {Path(path).name.replace("-gnutls", "") for path in files.splitlines()}
    assert {name.replace("-gnutls", "") for name in named} - provided == {"libsonde.so.1"}


def start_of_tutorial(prefix):
    """The commands that take a user with no checkout to a first report."""
    page = (prefix / "share/doc/sonde/docs/tutorial.md").read_text()
    steps = re.findall(r"```sh\n(.*?)```", page, re.S)[:2]
    return "\n".join([re.search(r"`(cp .*?)`", page)[1], *steps])


def test_the_debian_package_installs_and_works(sonde, clone):
    need_root("installing a package")
    need_tools("dpkg", "unshare")
    deb = package(sonde, clone, "deb")
    sonde.execute("dpkg", "-x", deb, "unpacked")
    tree = sonde.folder / "unpacked" / "usr"
    assert_complete(tree, "/usr")
    assert_depends_on_what_it_loads(sonde, deb, tree / "bin" / "sonde")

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
        setpriv --reuid nobody --regid nogroup --clear-groups \\
            sh -ec {shlex.quote(start_of_tutorial(tree))} > tutorial.txt
        grep -q 'wordfreq.c:[0-9]* in make_lowercase' tutorial.txt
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
