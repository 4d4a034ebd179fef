"""The bpf engine and `trace` on Debian 12's kernel, whose verifier and uprobes are older."""

import json

import pytest

from support.guest import Guest, debian_kernel
from support.truth import assert_share

pytestmark = pytest.mark.slow

SCRIPT = """
export SONDE_BPF_LOG=/results/verifier
run() { name=$1; shift; "$@" >$name.out 2>$name.err; echo $? >$name.status; }
record() { name=$1; shift; run $name sonde record -q --no-source -o $name.sonde "$@"; }

record parts -F 4999 -- three_parts 0.4
record short -F 4999 -- workloads short-threads 0.3
SECONDS_TO_SPIN=0.2 record deep -F 99 -- limits deep 5000
record plugins -- plugin_host 0.1 /bin/first.so /bin/second.so
record loop -- dash -c "$(yes '/bin/limits none' | head -n 60)"
record wall --wall -- waits 5
record faults -e page-faults -- workloads page-faults 0

mkdir /mnt/v1 /mnt/v2
mount -t cgroup -o cpuacct none /mnt/v1
mount -t cgroup2 none /mnt/v2
mkdir -p /mnt/v1/job/step /mnt/v2/job/step
SECONDS_TO_SPIN=1000 limits deep 3 &
member=$!
unshare -p -f three_parts 1000 &
for version in v1 v2; do
    echo $member >/mnt/$version/job/step/cgroup.procs
    record $version --cgroup /mnt/$version/job -d 200ms
done
record attached -p $member -d 200ms
record system -a -d 200ms
pidof three_parts >outsider
kill -KILL $member $(pidof three_parts)

ITEM=pear run trace sonde trace work usdt:shop:sale syscall:getppid ends_in_a_tail_call --args \\
    --json -o trace.json -- sh -c '/bin/traced family; traced system; traced odd'

cat /proc/sys/kernel/perf_event_paranoid >paranoia
run nobody su -s /bin/sh nobody -c 'sonde record --no-source -o nobody.sonde -- three_parts 0.4'
"""


@pytest.fixture(scope="module")
def results(module_sonde, stage, program, repository):
    guest = Guest(module_sonde.folder)
    kernel = debian_kernel(repository / "build" / "guest")
    for product in (stage / "sonde", *stage.glob("libsonde.so*")):
        guest.add(product)
    guest.add("/bin/dash")  # BusyBox is built without unwind rules
    for name in ("three_parts", "workloads", "waits", "plugin_host"):
        guest.add(program(f"recording/{name}.c"))
    for name in ("first", "second"):
        plugin = program("recording/plugin.c", "-shared", "-fPIC", f"-DWORK={name}_work")
        guest.add(plugin, f"{name}.so")
    guest.add(program("bpf/limits.c", "-fno-stack-clash-protection"))
    # This brings libgcc_s, which the C library loads to cancel a thread.
    guest.add(program("traced.c", "-Wl,--no-as-needed", "-lgcc_s"))
    return guest.run(kernel, SCRIPT)


def outcome(results, name):
    """What a step that must have succeeded printed."""
    texts = [path.read_text() for path in results.glob("verifier")]
    assert (results / f"{name}.status").read_text() == "0\n", "".join(
        [*texts, (results / f"{name}.err").read_text()]
    )
    return (results / f"{name}.out").read_text()


def recorded(sonde, results, name, engine="bpf"):
    outcome(results, name)
    profile = results / f"{name}.sonde"
    assert sonde.json("info", profile)["engine"] == engine, (results / f"{name}.err").read_text()
    return profile


def truth_of(results, name):
    lines = outcome(results, name).splitlines()
    return {part: float(seconds) for part, seconds in map(str.split, lines)}


def assert_shares(sonde, profile, truth):
    rows = sonde.rows(profile)
    samples = sum(rows[part]["total"] for part in truth)
    count = (
        samples * sonde.json("info", profile)["samples"] / sonde.json("report", profile)["total"]
    )
    for part, seconds in truth.items():
        assert_share(rows[part]["total"] / samples, seconds / sum(truth.values()), count, part)


def test_the_guest_runs_linux_6_1(results):
    assert (results / "release").read_text().startswith("6.1.")


def test_shares_are_true_and_stacks_are_walked_in_the_kernel(sonde, results):
    profile = recorded(sonde, results, "parts")
    assert_shares(sonde, profile, truth_of(results, "parts"))
    info = sonde.json("info", profile)
    assert info["whole_share"] >= 0.995
    assert info["kernel_unwound_share"] > 0.5


def test_short_threads_get_their_share(sonde, results):
    assert_shares(sonde, recorded(sonde, results, "short"), truth_of(results, "short"))


def test_deep_stacks_are_whole(sonde, results):
    stacks = [s for s in sonde.stacks(recorded(sonde, results, "deep")) if "at_the_bottom" in s]
    assert {(stack[0], stack.count("recurse")) for stack in stacks} == {("_start", 5000)}


def test_a_library_in_the_place_of_another_has_its_own_name(sonde, results):
    seconds = [float(line.split()[1]) for line in outcome(results, "plugins").splitlines()]
    truth = dict(zip(("first_work", "second_work"), seconds, strict=True))
    assert_shares(sonde, recorded(sonde, results, "plugins"), truth)


def test_short_processes_have_whole_stacks_and_kernel_frames(sonde, results):
    profile = recorded(sonde, results, "loop")
    stacks = sonde.stacks(profile)
    assert any("do_syscall_64_[k]" in stack for stack in stacks)
    assert sonde.json("info", profile)["whole_share"] >= 0.97


def test_wall_time(sonde, results):
    rows = sonde.rows(recorded(sonde, results, "wall"), "--metric", "off-cpu")
    truth = truth_of(results, "wall")
    assert rows["rest"]["total"] / 1e9 == pytest.approx(truth["rest"], rel=0.1)
    assert rows["wait_for_lock"]["total"] / 1e9 >= 0.9 * (truth["life"] - truth["start-up"])


def test_events(sonde, results):
    report = sonde.json("report", recorded(sonde, results, "faults"))
    assert report["metric"] == "page-faults"
    assert report["total"] == pytest.approx(truth_of(results, "faults")["touch_pages"], rel=0.03)


@pytest.mark.parametrize("target", ["v1", "v2", "attached"])
def test_a_cgroup_or_a_process_is_recorded_alone(sonde, results, target):
    rows = sonde.rows(recorded(sonde, results, target))
    assert rows["at_the_bottom"]["share"] > 0.9
    assert "small_part" not in rows


def test_the_whole_system_includes_a_pid_namespace_below(sonde, results):
    profile = recorded(sonde, results, "system")
    assert "at_the_bottom" in sonde.rows(profile)
    outsider = (results / "outsider").read_text().strip()
    assert sonde.rows(profile, "--process", outsider)["small_part"]["total"] > 0


def test_trace(results):
    outcome(results, "trace")
    probes = {p["name"]: p for p in json.loads((results / "trace.json").read_text())["probes"]}
    assert probes["work"]["calls"] == probes["work"]["latency"]["timed_calls"] == 4010
    texts = {v["value"]: v["calls"] for v in probes["work"]["arguments"][1]["values"]}
    assert texts == {'"apple"': 2800, '"far"': 1200, '"tail"': 10}
    assert probes["ends_in_a_tail_call"]["latency"]["timed_calls"] == 10
    assert probes["usdt:shop:sale"]["calls"] == 25
    assert probes["syscall:getppid"]["calls"] >= 25


def test_an_unprivileged_user_gets_a_profile(sonde, results):
    assert int((results / "paranoia").read_text()) > 2
    profile = recorded(sonde, results, "nobody", engine="timer")
    assert_shares(sonde, profile, truth_of(results, "nobody"))
    assert "perf_event_paranoid" in (results / "nobody.err").read_text()
