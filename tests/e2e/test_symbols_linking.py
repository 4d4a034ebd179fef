"""One program, built in many ways, always gives the same stacks."""

import re
from pathlib import Path

import pytest

from support.binaries import (
    CHAIN,
    LEAST_SAMPLES,
    assert_chain,
    count_with,
    functions_of,
    holds,
    tool,
    whole_stacks_with,
)
from support.engines import engine_flags, unprivileged_user, with_engines
from support.needs import need, need_root, need_tools

LINKERS = ("bfd", "gold", "lld", "mold")
LIBRARY_CHAIN = ("main", "middle", "library_entry", "library_leaf", "spin")


def linker_flag(linker):
    need_tools(f"ld.{linker}")
    return f"-fuse-ld={linker}"


def slow_after_the_first(cases):
    return cases[:1] + [pytest.param(*case, marks=pytest.mark.slow) for case in cases[1:]]


def library(program, *flags):
    return program("binaries/chain_library.c", "-shared", "-fPIC", *flags, name="libchain.so")


@pytest.mark.parametrize("linker", LINKERS)
def test_every_linker_gives_the_same_stacks(sonde, program, linker):
    flag = linker_flag(linker)
    binary = program("binaries/chain.c", flag, "-Wl,--no-as-needed", library(program, flag))
    stacks = sonde.stacks(sonde.record([binary]))
    assert_chain(stacks, CHAIN, "leaf")
    assert_chain(stacks, LIBRARY_CHAIN, "library_leaf")


@pytest.mark.parametrize(
    ("compiler", "flags"),
    slow_after_the_first(
        [
            ("gcc", "-no-pie -fno-pie"),
            ("gcc", "-no-pie -fno-pie -fuse-ld=lld"),
            ("gcc", "-static"),
            ("gcc", "-static-pie"),
            ("gcc", "-flto"),
            ("clang", "-flto=thin -fuse-ld=lld"),
            ("gcc", "-Wl,--build-id=none"),
            ("gcc", "-gdwarf-4"),
            ("clang", "-gdwarf-5"),
            ("gcc", "-gdwarf64"),
            ("gcc", "-ffunction-sections -Wl,--gc-sections"),
            ("gcc", "-fno-asynchronous-unwind-tables"),
        ]
    ),
)
def test_every_kind_of_executable_gives_the_same_stacks(sonde, program, compiler, flags):
    binary = program("binaries/chain.c", *flags.split(), compiler=compiler)
    assert_chain(sonde.stacks(sonde.record([binary])), CHAIN, "leaf")


@with_engines("bpf", "perf", "ptrace")
@pytest.mark.parametrize("flags", [(), ("-static",)])
def test_musl_is_walked_though_it_has_no_unwind_rules(sonde, program, engine, flags):
    binary = program("binaries/library_calls.c", *flags, compiler="musl-gcc")
    stacks = sonde.stacks(sonde.record([binary], *engine_flags(engine)))
    for caller in ("main", "in_thread", "in_handler"):
        assert count_with(stacks, caller, "work", "snprintf") >= LEAST_SAMPLES, stacks
    for stack in whole_stacks_with(stacks, "snprintf"):
        assert holds(stack, ("work", "snprintf"))
        assert (stack[0] == "_start") == ("main" in stack) != ("in_thread" in stack)


def test_code_with_neither_rules_nor_symbols_is_walked(sonde, program):
    flags = ("-g0", "-fno-asynchronous-unwind-tables", "-s")
    stacks = sonde.stacks(sonde.record([program("binaries/library_calls.c", *flags)]))
    whole = whole_stacks_with(stacks, "snprintf")
    assert sum(stacks[stack] for stack in whole) >= LEAST_SAMPLES, stacks


def test_runs_at_different_addresses_merge(sonde, program):
    binary = program("binaries/chain.c")
    first, second = sonde.record([binary]), sonde.record([binary])
    assert sum(row["name"] == "leaf" for row in sonde.json("report", first, second)["rows"]) == 1


def test_a_user_without_privilege_gets_the_same_names(sonde, program):
    profile = sonde.record([program("binaries/chain.c")], user=unprivileged_user())
    assert_chain(sonde.stacks(profile), CHAIN, "leaf")


def test_stripped_code_is_not_charged_to_the_symbol_before_it(sonde, program, workdir):
    whole = library(program, "-fno-toplevel-reorder")
    starts = {name.split(".")[0]: start for start, _, name in functions_of(whole)}
    assert starts["library_idle"] < starts["library_leaf"] < starts["library_entry"]
    tool("strip", whole, "-o", workdir / "libchain.so")
    binary = program("binaries/chain.c", "-Wl,--no-as-needed", workdir / "libchain.so")
    profile = sonde.record([binary])
    stacks = sonde.stacks(profile)
    busy = f"libchain.so+{starts['library_leaf']:#x}"
    assert_chain(stacks, ("main", "middle", "library_entry", busy), busy)
    assert count_with(stacks, "library_idle") == 0
    modules = {Path(each["path"]).name: each for each in sonde.json("info", profile)["modules"]}
    assert "--debug-dir" in modules["libchain.so"]["remedy"]
    assert modules["chain"]["symbols"] == "lines"


@pytest.mark.parametrize(
    "called", ["library_idle", pytest.param("library_other", marks=pytest.mark.slow)]
)
@pytest.mark.parametrize(
    ("linker", "flags"),
    slow_after_the_first(
        [
            ("bfd", "-Wl,-z,lazy"),
            ("bfd", "-Wl,-z,now -fcf-protection -Wl,-z,ibtplt"),
            ("gold", "-Wl,-z,lazy"),
            ("lld", "-Wl,-z,now"),
            ("lld", "-fcf-protection -Wl,-z,force-ibt"),
            ("mold", "-Wl,-z,lazy"),
        ]
    ),
)
def test_a_plt_stub_is_named_and_has_its_caller(sonde, program, linker, flags, called):
    binary = program("binaries/stubs.c", linker_flag(linker), *flags.split(), library(program))
    stacks = sonde.stacks(sonde.record([binary] + (["other"] if called == "library_other" else [])))
    assert_chain(stacks, ("main", "caller", f"{called}@plt"), f"{called}@plt")


@pytest.mark.parametrize("linker", ["gold", "lld", "mold"])
def test_folded_functions_are_shown_together(sonde, program, linker):
    flags = ("-fno-ipa-icf", "-ffunction-sections", linker_flag(linker), "-Wl,--icf=all")
    binary = program("binaries/pieces.c", *flags)
    names = [
        {
            name
            for name in sonde.rows(sonde.record([binary, which]), "--full-names")
            if "twin" in name
        }
        for which in ("first", "second")
    ]
    assert names[0] == names[1]
    (name,) = names[0]
    assert set(re.fullmatch(r"(\w+) \[folded with (\w+)\]", name).groups()) == {
        "first_twin",
        "second_twin",
    }


@pytest.mark.parametrize(("compiler", "signature"), [("gcc", ""), ("g++", "()")])
def test_cold_parts_and_clones_count_as_their_function(sonde, program, compiler, signature):
    binary = program("binaries/pieces.c", "-O3", compiler=compiler)
    symbols = " ".join(name for _, _, name in functions_of(binary))
    assert re.search(r"has_cold_part\w*\.cold", symbols)
    assert re.search(r"is_cloned\w*\.(constprop|isra)", symbols)
    profile = sonde.record([binary, "pieces"])
    stacks = sonde.stacks(profile, "--full-names")
    function = f"has_cold_part{signature}"
    assert_chain(stacks, ("main", function, "spin"), function)
    assert not any(re.search(r"\.(cold|constprop|isra)|^_Z", name) for s in stacks for name in s)
    raw = " ".join(sonde.rows(profile, "--raw-symbols"))
    assert re.search(r"has_cold_part\S*( \[clone )?\.cold", raw)


def test_kernel_frames_have_the_names_in_kallsyms(sonde):
    need_root("reading the kernel's symbols")
    symbols = [line.split() for line in Path("/proc/kallsyms").read_text().splitlines()]
    need(any(int(symbol[0], 16) for symbol in symbols), "the kernel hides its addresses")
    command = ["dd", "if=/dev/urandom", "of=/dev/null", "bs=1M", "count=100"]
    stacks = sonde.stacks(sonde.record(command, *engine_flags("perf")))
    assert count_with(stacks, "vfs_read_[k]") >= LEAST_SAMPLES
    known = {symbol[2].split(".")[0] for symbol in symbols}
    names = [name[:-4] for stack in stacks.elements() for name in stack if name.endswith("_[k]")]
    # Code that the kernel generates, such as eBPF, comes and goes.
    assert sum(name.split(".")[0] in known for name in names) >= 0.9 * len(names)
