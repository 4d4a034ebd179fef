"""libsonde.so as a library: <sonde.h>, and the stand-in for gperftools."""

import signal
import subprocess

import pytest

from support.engines import each_engine, engine_flags, with_engines
from support.needs import need_root, need_tools
from support.truth import assert_share, wait_until
from support.users import plant_link

API = """sonde_is_attached sonde_set_label sonde_start sonde_stop ProfilerStart ProfilerStop
ProfilerStartWithOptions ProfilerFlush ProfilerRegisterThread ProfilerGetCurrentState
ProfilingIsEnabledForAllThreads ProfilerEnable ProfilerDisable"""
HOOKS = """malloc free calloc realloc reallocarray aligned_alloc memalign posix_memalign valloc
pvalloc mcount _mcount __fentry__ __monstartup _mcleanup __cyg_profile_func_enter
__cyg_profile_func_exit dlclose pthread_create thrd_create sigaction signal __sysv_signal
sigprocmask pthread_sigmask"""
OPERATORS = ("_Znw", "_Zna", "_Zdl", "_Zda")
WORK = {"search", "upload", "unlabelled"}


@pytest.fixture
def link_flags(stage):
    return (f"-L{stage}", "-lsonde", f"-Wl,-rpath,{stage}")


@pytest.fixture
def labelled(program, repository, link_flags):
    return program("runtime/labelled.c", f"-I{repository}/src/runtime/include", *link_flags)


@pytest.fixture
def gperftools_user(program):
    return program("runtime/gperftools_user.c", "-lprofiler")


def functions(sonde, profile, *flags):
    return {name for name, row in sonde.rows(profile, *flags).items() if row["total"]}


def assert_requests_match_work(sonde, profile):
    for request in ("search", "upload"):
        assert functions(sonde, profile, "--label", f"request={request}") & WORK == {request}
        labelled_time = sonde.rows(profile, "--label", f"request={request}")[request]["total"]
        assert labelled_time == sonde.rows(profile)[request]["total"]


def assert_labels_match_work(sonde, profile):
    assert_requests_match_work(sonde, profile)
    assert functions(sonde, profile, "--by", "label:tenant") >= {"a", "<b>"}


def test_only_the_interface_and_the_hooks_are_exported(sonde, stage):
    symbols = sonde.execute("nm", "-D", "--defined-only", "--extern-only", stage / "libsonde.so")
    names = {line.split()[-1] for line in symbols.stdout.splitlines()}
    assert {name for name in names if not name.startswith(OPERATORS)} == {
        *API.split(),
        *HOOKS.split(),
    }
    dynamic = sonde.execute("readelf", "-d", stage / "libsonde.so").stdout
    assert [line.split()[-1] for line in dynamic.splitlines() if "NEEDED" in line] == [
        "[libc.so.6]"
    ]


def test_without_a_recorder_the_calls_do_nothing(sonde, labelled):
    assert sonde.execute(labelled).stdout == "0\n"
    sonde.execute(labelled, "heap")
    assert list(sonde.folder.iterdir()) == []
    assert sonde.run("record", "--", labelled).stdout == "1\n"


@each_engine
def test_every_engine_attaches_labels(sonde, labelled, engine):
    assert_labels_match_work(sonde, sonde.record([labelled, "labels"], *engine_flags(engine)))


@each_engine
def test_labels_that_are_set_before_the_first_sample_hold(sonde, labelled, engine):
    assert_requests_match_work(sonde, sonde.record([labelled, "early"], *engine_flags(engine)))


@each_engine
def test_a_program_does_not_get_the_labels_of_its_launcher(sonde, labelled, engine):
    profile = sonde.record([labelled, "launch", labelled, "early"], *engine_flags(engine))
    launched = functions(sonde, profile, "--label", "stage=launcher")
    assert launched & {"outside", *WORK} == {"outside"}
    assert_requests_match_work(sonde, profile)


@each_engine
def test_labels_end_at_a_program_without_the_library(sonde, labelled, gperftools_user, engine):
    profile = sonde.record([labelled, "launch", gperftools_user], *engine_flags(engine))
    both = {"outside", "first_half"}
    assert functions(sonde, profile) >= both
    assert functions(sonde, profile, "--label", "stage=launcher") & both == {"outside"}


def test_labels_past_the_limits_are_cut_or_dropped_with_a_warning(sonde, labelled):
    profile = sonde.capped().record([labelled, "limits"], "--heap=all")
    assert "v" * 255 in sonde.rows(profile, "--metric", "allocations", "--by", "label:k31")
    assert "k32" in sonde.run("report", profile, "--by", "label:k32", status=2).stderr
    assert any("32 labels" in warning for warning in sonde.json("info", profile)["warnings"])


def test_labels_reach_each_recorder_that_attaches(sonde, labelled):
    need_root("attaching to a process that is not a child")
    server = sonde.spawn(labelled, "serve", stdin=subprocess.PIPE)
    assert server.stdout.readline() == "ready\n"
    for name in ("first.sonde", "second.sonde"):
        recorder = sonde.start("record", "-o", name, "-p", server.pid)
        wait_until((sonde.folder / name).exists, "the recording to start")
        server.stdin.write("go\n")
        server.stdin.flush()
        assert server.stdout.readline() == "ready\n"
        recorder.send_signal(signal.SIGINT)
        recorder.communicate(timeout=120)
        assert_labels_match_work(sonde, name)


@with_engines("bpf", "perf")
def test_labels_reach_a_whole_system_recording_from_old_and_new_processes(sonde, labelled, engine):
    need_root("a PID namespace")
    script = f"""
        mkfifo orders answers
        {labelled} serve <orders >answers & exec 3>orders 4<answers
        read ready <&4
        {sonde.path} record -q {" ".join(engine_flags(engine))} -a & recorder=$!
        until [ -e profile.sonde ]; do kill -0 $recorder || exit; sleep 0.02; done
        echo go >&3; read ready <&4
        echo go | {labelled} serve
        kill -INT $recorder; wait $recorder"""
    sonde.execute("unshare", "--pid", "--fork", "--mount-proc", "--kill-child", "sh", "-c", script)
    assert_labels_match_work(sonde, "profile.sonde")
    stacks = sonde.stacks("profile.sonde", "--per-thread", "--label", "tenant=a")
    assert len({stack[0] for stack in stacks}) == 2


@each_engine
def test_a_paused_recording_takes_only_the_regions(sonde, labelled, engine):
    profile = sonde.record([labelled, "regions"], "--paused", *engine_flags(engine))
    assert functions(sonde, profile) & {"inside", "outside"} == {"inside"}


def test_regions_change_nothing_unless_paused(sonde, labelled):
    assert functions(sonde, sonde.record([labelled, "regions"])) >= {"inside", "outside"}


def test_allocations_keep_their_labels_and_regions(sonde, labelled):
    def by_request(profile, metric):
        rows = sonde.rows(profile, "--metric", metric, "--by", "label:request")
        return rows["odd"]["total"], rows["even"]["total"]

    whole = sonde.record([labelled, "heap"], "--heap=all")
    assert by_request(whole, "leaked") == (50 * 1030, 50 * 1070)
    regions = sonde.record([labelled, "heap"], "--heap=all", "--paused")
    assert by_request(regions, "allocated") == (50 * 30, 50 * 70)


def assert_equal_halves(sonde, profile):
    report = sonde.json("report", profile)
    totals = {row["name"]: row["total"] for row in report["rows"]}
    first, second = totals["first_half"], totals["second_half"]
    assert_share(first / (first + second), 0.5, report["samples"])
    assert "unprofiled" not in totals
    return report


def test_cpuprofile_profiles_every_thread_into_a_file_for_pprof(sonde, stage, gperftools_user):
    settings = {"CPUPROFILE": "cpu.prof", "CPUPROFILE_FREQUENCY": 50}
    settings["LD_PRELOAD"] = stage / "libsonde.so"
    assert sonde.execute(gperftools_user, "threads", env=settings).stderr == ""
    assert [path.name for path in sonde.folder.iterdir()] == ["cpu.prof"]
    report = assert_equal_halves(sonde, "cpu.prof")
    assert report["total"] == report["samples"] * 20_000_000
    need_tools("google-pprof")
    text = sonde.execute("google-pprof", "--text", gperftools_user, "cpu.prof").stdout
    assert "first_half" in text
    assert "second_half" in text


@pytest.mark.parametrize("path", ["link", "folder-link/precious", "own-link"])
def test_cpuprofile_follows_no_link_of_another_user(sonde, stage, gperftools_user, path):
    precious = sonde.folder / "precious"
    precious.write_text("kept")
    plant_link(sonde.folder / "link", precious)
    plant_link(sonde.folder / "folder-link", ".")
    (sonde.folder / "own-link").symlink_to("link")
    settings = {"CPUPROFILE": path, "LD_PRELOAD": stage / "libsonde.so"}
    result = sonde.execute(gperftools_user, "threads", env=settings)
    assert "another user's symbolic link" in result.stderr
    assert precious.read_text() == "kept"


def test_cpuprofile_follows_own_links_and_is_no_faster_than_the_tick(sonde, stage, gperftools_user):
    (sonde.folder / "deep" / "down").mkdir(parents=True)
    (sonde.folder / "way").symlink_to(sonde.folder / "deep" / "down")
    (sonde.folder / "way" / "link").symlink_to("..//cpu.prof")
    words = (
        "CPUPROFILE=way/link",
        "CPUPROFILE_FREQUENCY=1000000",
        f"LD_PRELOAD={stage}/libsonde.so",
    )
    sonde.capped().execute("env", *words, gperftools_user, "threads")
    report = assert_equal_halves(sonde, "deep/cpu.prof")
    assert report["total"] >= report["samples"] * 1_000_000


def test_a_linked_program_starts_flushes_and_stops(sonde, program, link_flags):
    result = sonde.execute(program("runtime/gperftools_user.c", *link_flags), "calls", "cpu.prof")
    assert "cannot write the CPU profile /no/such/folder/profile" in result.stderr
    assert int(result.stdout) > 100
    assert_equal_halves(sonde, "cpu.prof")


def test_cpuprofilesignal_makes_a_file_for_each_run(sonde, program, link_flags):
    linked = program("runtime/gperftools_user.c", *link_flags)
    settings = {"CPUPROFILE": "cpu", "CPUPROFILESIGNAL": int(signal.SIGUSR2)}
    sonde.execute(linked, "signal", env=settings)
    parts = {"first_half", "second_half", "unprofiled"}
    assert functions(sonde, "cpu.0") & parts == {"first_half"}
    assert functions(sonde, "cpu.1") & parts == {"second_half"}


def test_a_forked_child_writes_a_file_of_its_own(sonde, program, link_flags):
    linked = program("runtime/gperftools_user.c", *link_flags)
    child = sonde.execute(linked, "fork", env={"CPUPROFILE": "cpu"}).stdout.strip()
    halves = {"first_half", "second_half"}
    assert functions(sonde, "cpu") & halves == {"first_half"}
    assert functions(sonde, f"cpu_{child}") & halves == {"second_half"}
