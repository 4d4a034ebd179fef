"""The cache of names on disk saves work, and never changes an answer."""

import os
import random
import resource
import shutil

import pytest

from support.binaries import address_lines, code_addresses, name_addresses, tool
from support.needs import need_root
from support.users import give_away

LIMIT_BYTES = 512 << 20


class Subject:
    def __init__(self, sonde, binary):
        self.sonde = sonde
        self.binary = binary
        self.addresses = code_addresses(binary)[::5]
        self.home = sonde.folder / "cache-own"
        self.folder = self.home / "sonde"
        self.expected = self.answer()
        (self.file,) = self.folder.iterdir()

    def answer(self, **options):
        return name_addresses(self.sonde, self.binary, self.addresses, **options).stdout

    def erase_dwarf_strings(self):
        """Afterwards, only the cache knows the names of the inlined functions."""
        dump = self.binary.with_name("strings")
        tool("objcopy", "--dump-section", f".debug_str={dump}", self.binary, os.devnull)
        strings = dump.read_bytes()
        self.binary.write_bytes(self.binary.read_bytes().replace(strings, bytes(len(strings))))


@pytest.fixture
def subject(sonde, program, workdir):
    binary = workdir / "templates"
    shutil.copy(program("binaries/templates.cpp", "-gdwarf-5", compiler="g++"), binary)
    return Subject(sonde, binary)


@pytest.mark.sanitize
def test_a_second_run_reads_no_dwarf_and_writes_nothing(subject):
    kept = subject.file.read_bytes()
    subject.erase_dwarf_strings()
    assert subject.answer() == subject.expected
    assert subject.file.read_bytes() == kept
    subject.file.unlink()
    assert subject.answer() != subject.expected


@pytest.mark.sanitize
def test_a_damaged_file_changes_no_answer(subject):
    whole = subject.file.read_bytes()
    generator = random.Random(1)
    for at in [*range(0, 24, 4), *generator.sample(range(len(whole)), 12)]:
        for damaged in (whole[:at], whole[:at] + bytes([whole[at] ^ 0x10]) + whole[at + 1 :]):
            subject.file.write_bytes(damaged)
            assert subject.answer() == subject.expected


def test_concurrent_runs_agree(sonde, subject, workdir):
    shutil.rmtree(subject.folder)
    (workdir / "addresses").write_text(address_lines(subject.addresses))
    for _ in range(2):
        runs = []
        for _ in range(6):
            with (workdir / "addresses").open() as addresses:
                runs.append(
                    sonde.start("symbolize", "--addresses", subject.binary, stdin=addresses)
                )
        assert all(run.communicate()[0] == subject.expected for run in runs)


def test_the_least_recently_used_files_make_room(subject):
    subject.file.unlink()
    old = [subject.folder / f"old-{age}" for age in range(5)]
    for age, path in enumerate(old):
        path.touch()
        os.truncate(path, LIMIT_BYTES // 4)
        os.utime(path, (1000 - age, 1000 - age))
    subject.sonde = subject.sonde.capped(LIMIT_BYTES >> 20)
    subject.answer()
    assert set(subject.folder.iterdir()) == {subject.file, *old[:3]}


def test_an_unusable_cache_is_no_error(subject):
    assert subject.answer(env={"XDG_CACHE_HOME": subject.binary}) == subject.expected
    subject.file.unlink()
    os.mkfifo(subject.file)
    assert subject.answer() == subject.expected


def test_a_limit_on_the_size_of_files_is_no_error(subject):
    def forbid_writing():
        resource.setrlimit(resource.RLIMIT_FSIZE, (0, 0))

    subject.file.unlink()
    assert subject.answer(preexec_fn=forbid_writing) == subject.expected


@pytest.mark.parametrize("link", ["file", "folder"])
def test_no_symbolic_link_is_followed(subject, workdir, link):
    victim = workdir / "victim"
    victim.mkdir()
    (victim / "kept").write_text("kept")
    subject.file.unlink()
    if link == "file":
        subject.file.symlink_to(victim / "kept")
    else:
        subject.folder.rmdir()
        subject.folder.symlink_to(victim)
    assert subject.answer() == subject.expected
    assert [(path.name, path.read_text()) for path in victim.iterdir()] == [("kept", "kept")]


def test_another_users_link_above_the_cache_is_not_followed(subject, workdir):
    need_root("acting as another user")
    victim, link = workdir / "victim", workdir / "link"
    victim.mkdir()
    link.symlink_to(victim)
    give_away(link)
    assert subject.answer(env={"XDG_CACHE_HOME": link / "below"}) == subject.expected
    assert list(victim.iterdir()) == []


@pytest.mark.parametrize("what", ["file", "folder", "home", "binary"])
def test_nothing_is_shared_between_users(subject, workdir, what):
    need_root("acting as another user")
    subject.erase_dwarf_strings()
    give_away(getattr(subject, what))
    assert subject.answer(env={"HOME": workdir}) != subject.expected
