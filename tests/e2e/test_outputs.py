"""Output files: whose they are, which links they follow, and that nothing older is lost."""

import os

import pytest

from support.fleet import Server
from support.needs import need_root
from support.recording import Service
from support.small_disk import SmallDisk
from support.users import NOBODY, UNDER_SUDO, give_away, plant_link

FOLDED = "main;work 3\n"


@pytest.fixture
def export(sonde):
    (sonde.folder / "in.folded").write_text(FOLDED)
    return lambda path, **options: sonde.run(
        "export", "in.folded", "-f", "folded", "-o", path, **options
    )


@pytest.mark.parametrize(
    "words",
    [
        ["export", "in.folded", "-f", "folded", "-o", "link"],
        ["export", "in.folded", "-f", "folded", "-o", "folder-link/precious"],
        ["symbolize", "in.folded", "-o", "link"],
        ["record", "-o", "link", "--", "true"],
        ["pause", "-o", "link", "--", "true"],
    ],
    ids=lambda words: f"{words[0]}-{words[words.index('-o') + 1]}",
)
def test_root_follows_no_link_of_another_user(sonde, words):
    (sonde.folder / "in.folded").write_text(FOLDED)
    precious = sonde.folder / "precious"
    precious.write_text("kept")
    for name, target in (("link", precious), ("folder-link", sonde.folder)):
        plant_link(sonde.folder / name, target)
    result = sonde.run(*words, status=125 if "--" in words else 2)
    assert "another user's symbolic link" in result.stderr
    assert precious.read_text() == "kept"


@pytest.mark.parametrize("path", ["link", "link/", "link/new/folder"])
@pytest.mark.parametrize("command", ["server", "agent"])
def test_a_daemon_keeps_no_files_behind_another_users_link(sonde, command, path):
    (sonde.folder / "roots").mkdir()
    plant_link(sonde.folder / "link", "roots")
    idle = Server(sonde)
    if command == "server":
        flags = ("--listen", ":0", "--data", path)
    else:
        flags = ("--server", idle.url, "-p", sonde.spawn("sleep", 1000).pid, "--spool", path)
    assert "another user's symbolic link" in sonde.run(command, *flags, status=2).stderr
    assert list((sonde.folder / "roots").iterdir()) == []


def test_the_servers_folder_may_lie_behind_a_link_of_ones_own(sonde):
    (sonde.folder / "real").mkdir()
    (sonde.folder / "link").symlink_to("real")
    Server(sonde, "--data", "link/new/data").start().stop()
    data = sonde.folder / "real" / "new" / "data"
    assert list(data.glob("*.db"))
    assert data.stat().st_mode & 0o777 == 0o700


def test_a_path_through_proc_leads_into_the_other_mount_namespace(sonde, export):
    disk = SmallDisk(sonde)
    export(disk.path_from_outside / "out")
    assert (disk.path_from_outside / "out").read_text() == FOLDED
    assert not (disk.path / "out").exists()


def test_a_link_of_ones_own_is_followed_and_kept(sonde, export):
    (sonde.folder / "link").symlink_to("target")
    export("link")
    assert (sonde.folder / "link").is_symlink()
    assert (sonde.folder / "target").read_text() == FOLDED


def test_under_sudo_outputs_have_the_invoking_users_rights(sonde, export):
    need_root("acting as sudo does")
    export("out", env=UNDER_SUDO)
    assert (sonde.folder / "out").stat().st_uid == NOBODY.pw_uid


def test_under_sudo_roots_folders_are_reached_by_name_but_not_by_a_users_link(sonde, export):
    need_root("acting as sudo does")
    (sonde.folder / "roots").mkdir(0o755)
    (sonde.folder / "link").symlink_to("roots/out")
    give_away(sonde.folder / "link")
    assert "symbolic link" in export("link", env=UNDER_SUDO, status=2).stderr
    assert not (sonde.folder / "roots" / "out").exists()
    export("roots/out", env=UNDER_SUDO)
    assert (sonde.folder / "roots" / "out").read_text() == FOLDED


def test_standard_output_by_name_is_appended_to(sonde, export):
    log = sonde.folder / "log"
    log.write_text("before\n")
    with log.open("a") as stream:
        export("/dev/stdout", stdout=stream)
    assert log.read_text() == "before\n" + FOLDED
    assert export("/dev/fd/1").stdout == FOLDED


def test_a_private_file_stays_private_when_replaced(sonde, export):
    (sonde.folder / "out").touch(0o600)
    export("out")
    assert (sonde.folder / "out").stat().st_mode & 0o777 == 0o600


def test_another_users_fifo_gets_nothing_and_holds_up_nothing(sonde):
    os.mkfifo(sonde.folder / "profile.sonde")
    give_away(sonde.folder / "profile.sonde")
    assert "another user's FIFO" in sonde.run("record", "--", "true", status=125).stderr


@pytest.mark.parametrize("command", ["record", "pause"])
def test_an_unfinished_output_has_no_name_to_be_left_behind(sonde, program, command):
    service = program("recording/service.c")
    wrapper = Service.start(sonde, sonde.path, command, "-o", "out.html", "--", service)
    assert [path.name for path in sonde.folder.iterdir() if "cache" not in path.name] == []
    wrapper.order("w")
    wrapper.end()
    assert (sonde.folder / "out.html").exists()


@pytest.mark.parametrize(("name", "is_misleading"), [("out.json", True), ("run.1", False)])
@pytest.mark.parametrize("words", [["record", "--", "true"], ["symbolize", "in.folded"]])
def test_a_name_that_suggests_another_format_gets_a_warning(sonde, words, name, is_misleading):
    (sonde.folder / "in.folded").write_text(FOLDED)
    said = sonde.run(words[0], "-o", name, *words[1:]).stderr
    assert (f"{name} will be a .sonde file" in said) == is_misleading
    assert (sonde.folder / name).read_bytes().startswith(b"SONDE\0")
