"""Wherever and however a program's DWARF is kept, its addresses get the same names."""

import os
import random
import shutil
import struct
import subprocess

import pytest

from support.binaries import (
    CHAIN,
    CHAIN_WITHOUT_INLINES,
    assert_chain,
    build_id,
    by_build_id,
    code_addresses,
    count_with,
    functions_of,
    name_addresses,
    parse_frames,
    separate_debug_file,
    tool,
)
from support.llvm_answers import disagreements, sample_code
from support.needs import need, need_root, need_tools
from support.users import UNDER_SUDO

SHF_COMPRESSED = 0x800


@pytest.fixture
def chain(program, workdir):
    """A copy of the program that a test may change."""
    return workdir / os.path.basename(shutil.copy(program("binaries/chain.c"), workdir))


@pytest.fixture
def compile_here(stage, workdir):
    """Builds chain.c and its library's code as two units, with their objects in `workdir`."""

    def build(compiler, name, *flags):
        objects = [f"{name}-{unit}.o" for unit in ("chain", "chain_library")]
        for output in objects:
            source = stage / "programs" / "binaries" / f"{output[len(name) + 1 : -2]}.c"
            tool(compiler, "-O2", "-g", *flags, "-c", source, "-o", output, cwd=workdir)
        tool(compiler, *objects, "-o", name, cwd=workdir)
        return workdir / name

    return build


def names_in(result):
    return {name for frames in parse_frames(result.stdout) for name, _ in frames}


def assert_agrees_with_llvm(sonde, binary, count, symbols=None):
    need_tools("llvm-symbolizer", "c++filt")
    samples = sample_code(functions_of(symbols or binary), count, random.Random(1))
    answers = parse_frames(name_addresses(sonde, binary, [at for at, _ in samples]).stdout)
    assert max(map(len, answers)) >= 3
    assert disagreements(binary, samples, answers)[:3] == []


@pytest.mark.sanitize
@pytest.mark.parametrize("compiler", ["g++", "clang++"])
@pytest.mark.parametrize("version", ["-gdwarf-4", "-gdwarf-5"])
def test_inlined_templates_are_named_as_llvm_names_them(sonde, program, compiler, version):
    binary = program("binaries/templates.cpp", version, compiler=compiler)
    assert_agrees_with_llvm(sonde, binary, 5000)


@pytest.mark.sanitize
def test_the_c_library_is_named_as_llvm_names_it(sonde, workdir):
    libc = os.path.realpath(tool("gcc", "-print-file-name=libc.so.6").strip())
    debug_file = by_build_id(workdir.joinpath("/usr/lib/debug"), build_id(libc))
    need(debug_file.exists(), "the C library's debug package is not installed")
    assert_agrees_with_llvm(sonde, libc, 10000, symbols=debug_file)


@pytest.mark.sanitize
@pytest.mark.parametrize("compiler", ["gcc", "clang"])
@pytest.mark.parametrize("version", ["-gdwarf-4", "-gdwarf-5"])
def test_split_dwarf_is_read_from_loose_files_and_packages(
    sonde, compile_here, workdir, compiler, version
):
    plain = compile_here(compiler, "plain", version)
    split = compile_here(compiler, "split", version, "-gsplit-dwarf")
    addresses = code_addresses(plain)
    expected = name_addresses(sonde, plain, addresses)
    assert {"helper", "spin", "library_leaf"} <= names_in(expected)

    def answer(cache):
        return name_addresses(sonde, split, addresses, env={"XDG_CACHE_HOME": workdir / cache})

    assert answer("loose").stdout == expected.stdout

    loose = sorted(workdir.glob("*.dwo"))
    # Each packager fails on the other's compiler or version.
    can_package = (compiler, version) != ("gcc", "-gdwarf-5")
    if can_package:
        tool("dwp" if version == "-gdwarf-4" else "llvm-dwp", *loose, "-o", workdir / "held.dwp")
    for path in loose:
        path.unlink()
    without = answer("packaged")
    assert {"leaf", "middle"} <= names_in(without) and "helper" not in names_in(without)
    assert ".dwo is missing" in without.stderr
    if can_package:
        (workdir / "held.dwp").rename(workdir / "split.dwp")
        assert answer("packaged").stdout == expected.stdout


def test_a_profile_says_that_split_dwarf_is_missing_until_it_is_found(sonde, compile_here, workdir):
    binary = compile_here("gcc", "split", "-gsplit-dwarf")
    elsewhere = workdir / "elsewhere"
    elsewhere.mkdir()
    for path in workdir.glob("*.dwo"):
        path.rename(elsewhere / path.name)
    profile = sonde.record([binary])
    assert_chain(sonde.stacks(profile), CHAIN_WITHOUT_INLINES, "leaf")
    assert any(".dwo" in warning for warning in sonde.json("info", profile)["warnings"])
    sonde.run("symbolize", profile, "-o", profile, "--debug-dir", elsewhere)
    assert_chain(sonde.stacks(profile), CHAIN, "leaf")
    assert not any(".dwo" in warning for warning in sonde.json("info", profile)["warnings"])


@pytest.mark.sanitize
@pytest.mark.parametrize("flags", [(), ("--dwarf-5",)])
def test_a_dwz_supplement_is_found_by_path_or_build_id(sonde, program, workdir, flags):
    first, second = workdir / "first", workdir / "second"
    shutil.copy(program("binaries/templates.cpp", "-gdwarf-5", compiler="g++"), first)
    shutil.copy(first, second)
    addresses = code_addresses(first)[::7]
    expected = name_addresses(sonde, first, addresses).stdout.splitlines()
    tool("dwz", *flags, "-m", "shared.debug", "-r", first, second, cwd=workdir)

    def answer(cache, *options):
        environment = {"XDG_CACHE_HOME": workdir / cache}
        return name_addresses(sonde, first, addresses, *options, env=environment)

    assert answer("beside").stdout.splitlines() == expected

    debug = workdir / "debug"
    shared = workdir / "shared.debug"
    moved = debug / "shared.debug" if flags else by_build_id(debug, build_id(shared))
    moved.parent.mkdir(parents=True)
    shared.rename(moved)
    without = answer("moved")
    assert "dwz" in without.stderr
    assert "main" in names_in(without) and "" not in names_in(without)
    assert answer("moved", "--debug-dir", debug).stdout.splitlines() == expected


def section_headers(image):
    """Yields each section's name, and the offset of its header."""
    (table,) = struct.unpack_from("<Q", image, 0x28)
    size, count, names_index = struct.unpack_from("<3H", image, 0x3A)
    (names,) = struct.unpack_from("<Q", image, table + names_index * size + 24)
    for header in range(table, table + count * size, size):
        start = names + struct.unpack_from("<I", image, header)[0]
        yield image[start : image.index(0, start)].decode(), header


def repack_section(binary, name, method, pack):
    """Moves a section to the end of the file, as a compressed one with the bytes from `pack`."""
    image = bytearray(binary.read_bytes())
    header = dict(section_headers(image))[name]
    offset, size = struct.unpack_from("<2Q", image, header + 24)
    packed = struct.pack("<IIQQ", method, 0, size, 1)
    packed += pack(bytes(image[offset : offset + size]))
    image += bytes(-len(image) % 8)
    struct.pack_into("<Q", image, header + 8, SHF_COMPRESSED)
    struct.pack_into("<2Q", image, header + 24, len(image), len(packed))
    binary.write_bytes(image + packed)


@pytest.mark.sanitize
@pytest.mark.parametrize("method", ["zlib", "zlib-gnu", "zstd"])
def test_compressed_sections_give_the_same_names(sonde, chain, method):
    addresses = code_addresses(chain)
    expected = name_addresses(sonde, chain, addresses).stdout.splitlines()
    tool("objcopy", f"--compress-debug-sections={method}", chain)
    assert name_addresses(sonde, chain, addresses).stdout.splitlines() == expected


def test_large_sections_from_lld_and_in_several_zstd_frames_are_read(sonde, stage, workdir):
    need_tools("ld.lld", "zstd")
    generator = random.Random(1)
    names = (f"name_{generator.getrandbits(400):x}" for _ in range(30_000))
    (workdir / "large.c").write_text(f"enum large {{ {','.join(names)} }} large;\n")
    tool("gcc", "-g", "-c", "large.c", cwd=workdir)
    link = ["gcc", "-O2", "-g", "-fuse-ld=lld", "large.o", stage / "programs/binaries/chain.c"]
    tool(*link, "-o", "plain", cwd=workdir)
    tool(*link, "-Wl,--compress-debug-sections=zlib", "-o", "packed", cwd=workdir)
    addresses = code_addresses(workdir / "plain")
    expected = name_addresses(sonde, "plain", addresses)
    assert "helper" in names_in(expected)
    assert name_addresses(sonde, "packed", addresses).stdout == expected.stdout

    def in_frames(data):
        assert len(data) > 3 << 20
        pieces = (data[at : at + (1 << 20)] for at in range(0, len(data), 1 << 20))
        return b"".join(sonde.execute("zstd", input=piece, text=False).stdout for piece in pieces)

    repack_section(workdir / "plain", ".debug_str", 2, in_frames)
    assert name_addresses(sonde, "plain", addresses).stdout == expected.stdout


@pytest.mark.sanitize
@pytest.mark.parametrize(("method", "words"), [(77, "unknown method"), (1, "damaged")])
def test_an_unreadable_section_leaves_the_symbols_and_a_warning(sonde, chain, method, words):
    addresses = code_addresses(chain)
    repack_section(chain, ".debug_info", method, lambda data: data)
    result = name_addresses(sonde, chain, addresses)
    assert "leaf" in names_in(result)
    assert words in result.stderr


@pytest.mark.parametrize("folder", [".", ".debug"])
@pytest.mark.parametrize("identity", ["sha1", "none"])
def test_a_debug_link_is_followed(sonde, program, workdir, folder, identity):
    binary = workdir / "linked"
    shutil.copy(program("binaries/chain.c", f"-Wl,--build-id={identity}"), binary)
    debug_file = separate_debug_file(binary, workdir / folder / "by-link.dbg")
    tool("objcopy", f"--add-gnu-debuglink={debug_file}", binary)
    assert_chain(sonde.stacks(sonde.record([binary])), CHAIN, "leaf")


@pytest.mark.parametrize("identity", ["sha1", "none"])
def test_a_debug_file_of_another_build_is_not_used(sonde, program, workdir, identity):
    flag = f"-Wl,--build-id={identity}"
    binary = workdir / "linked"
    shutil.copy(program("binaries/chain.c", flag), binary)
    addresses = code_addresses(binary)
    debug_file = separate_debug_file(binary, workdir / "linked.debug")
    tool("objcopy", f"--add-gnu-debuglink={debug_file}", binary)
    tool("objcopy", "--only-keep-debug", program("binaries/chain.c", flag, "-O1"), debug_file)
    assert names_in(name_addresses(sonde, binary, addresses)) == {"??"}


def test_a_link_in_a_container_leads_to_the_containers_debug_file(sonde, program, workdir):
    need_root("making a mount namespace")
    inside, private = workdir / "inside", workdir / "private"
    inside.mkdir()
    private.mkdir()
    shutil.copy(program("binaries/jit.c"), inside / "waiter")
    separate_debug_file(inside / "waiter", inside / "real.debug")
    (inside / "waiter.debug").symlink_to(private / "real.debug")
    script = f"mount --bind {inside} {private} && exec {private}/waiter"
    process = sonde.spawn("unshare", "--mount", "sh", "-c", script, stdin=subprocess.PIPE)
    pid = process.stdout.readline().split()[0]
    frames = sonde.json("stacks", pid)["threads"][0]["frames"]
    assert any(frame["name"] == "main" and frame["line"] for frame in frames)


def test_a_debug_link_to_a_fifo_does_not_block(sonde, chain, workdir):
    addresses = code_addresses(chain)
    debug_file = separate_debug_file(chain, workdir / "chain.debug")
    tool("objcopy", f"--add-gnu-debuglink={debug_file}", chain)
    debug_file.unlink()
    os.mkfifo(debug_file)
    assert names_in(name_addresses(sonde, chain, addresses)) == {"??"}


def test_under_sudo_a_debug_link_reaches_only_what_the_user_can_read(sonde, chain, workdir):
    need_root("acting for another user")
    addresses = code_addresses(chain)
    secret = separate_debug_file(chain, workdir / "private" / "chain.debug")
    tool("objcopy", f"--add-gnu-debuglink={secret}", chain)
    (workdir / "chain.debug").symlink_to(secret)
    assert "leaf" in names_in(name_addresses(sonde, chain, addresses, env=UNDER_SUDO))
    secret.parent.chmod(0o700)
    assert names_in(name_addresses(sonde, chain, addresses, env=UNDER_SUDO)) == {"??"}


@pytest.mark.sanitize
def test_mini_debug_info_is_merged_with_the_exported_symbols(sonde, program, workdir):
    library = workdir / "libchain.so"
    shutil.copy(program("binaries/chain_library.c", "-shared", "-fPIC"), library)
    functions = functions_of(library)
    (hidden,) = (name for _, _, name in functions if name.startswith("library_leaf"))
    mini = separate_debug_file(library, workdir / "mini")
    tool("objcopy", "-S", "--keep-symbol", hidden, mini)
    tool("xz", mini)
    tool("objcopy", "--add-section", f".gnu_debugdata={mini}.xz", library)
    names = names_in(name_addresses(sonde, library, [start for start, _, _ in functions]))
    assert {"library_leaf", "library_entry"} <= names


@pytest.mark.parametrize("layout", ["build ID", "name"])
def test_record_looks_in_the_debug_directory(sonde, chain, workdir, layout):
    debug = workdir / "debug"
    path = by_build_id(debug, build_id(chain)) if layout == "build ID" else debug / "chain.debug"
    separate_debug_file(chain, path)
    assert_chain(sonde.stacks(sonde.record([chain], "--debug-dir", debug)), CHAIN, "leaf")


def test_symbolize_names_a_profile_again_without_the_binary(sonde, chain, workdir):
    debug = workdir / "debug"
    separate_debug_file(chain, by_build_id(debug, build_id(chain)))
    profile = sonde.record([chain])
    before = sonde.stacks(profile)
    assert count_with(before, "leaf") == 0
    original = profile.read_bytes()
    chain.unlink()

    result = sonde.run("symbolize", profile, "-o", "same.sonde")
    assert "`sonde info`" in result.stderr
    assert sonde.stacks("same.sonde") == before

    sonde.run("symbolize", profile, "-o", "named.sonde", "--debug-dir", debug)
    after = sonde.stacks("named.sonde")
    assert_chain(after, CHAIN, "leaf")
    assert abs(after.total() - before.total()) <= len(after)  # each line is rounded
    assert sonde.stacks(profile, "--debug-dir", debug) == after
    assert profile.read_bytes() == original
    old, new = sonde.json("info", profile), sonde.json("info", "named.sonde")
    assert all(old[key] == new[key] for key in ("total", "samples", "command", "whole_stacks"))


def test_symbolize_never_makes_names_poorer(sonde, chain, program):
    profile = sonde.record([chain])
    before = sonde.stacks(profile)
    tool("strip", chain)
    sonde.run("symbolize", profile, "-o", profile)
    assert sonde.stacks(profile) == before
    shutil.copy(program("binaries/frames.c"), chain)
    sonde.run("symbolize", profile, "-o", profile)
    assert sonde.stacks(profile) == before


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["missing.sonde"], "-o OUT"),
        (["missing.sonde", "-o", "out.sonde"], "missing.sonde"),
        (["missing.sonde", "-o", "out.sonde", "--debug-dir", "nowhere"], "--debug-dir nowhere"),
        (["--addresses", "/etc/passwd"], "not an ELF file"),
        (["--addresses", "/bin/sh"], "'0x12z' is not a hexadecimal address"),
    ],
)
def test_symbolize_explains_bad_input(sonde, workdir, arguments, words):
    assert words in sonde.run("symbolize", *arguments, input="10 0x12z\n", status=2).stderr
    assert not (workdir / "out.sonde").exists()
