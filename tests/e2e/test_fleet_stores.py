"""One suite for every store: SQLite, two shards of Debian's ClickHouse, and a current one."""

import itertools
import random
import re
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import pytest

from support.clickhouse import EmptyShard
from support.fleet import DAY, HOUR, PERIOD_NS, Server, capped_server, hours_ago, install_peers
from support.truth import wait_until
from support.uploaders import Uploaders

databases = (f"test_{number}" for number in itertools.count())
OFTEN = ("--upkeep-interval", "200ms")


@pytest.fixture(scope="module")
def chdb_url(module_sonde):
    script = install_peers() / "chdb-server.cjs"
    process = module_sonde.spawn("node", script, module_sonde.folder, stderr=None)
    url = process.stdout.readline().strip()
    assert url, "chdb did not start"
    return url


def shard_flags(urls):
    return ("--clickhouse", ",".join(f"{url}/{next(databases)}" for url in urls))


@pytest.fixture(
    params=[
        "sqlite",
        pytest.param("clickhouse", marks=pytest.mark.slow),
        pytest.param("chdb", marks=pytest.mark.slow),
    ]
)
def servers(request, sonde):
    """Servers of one empty store, not yet started: as many as may share it, up to two."""
    if request.param == "sqlite":
        return [capped_server(sonde)]
    if request.param == "chdb":
        return [capped_server(sonde, *shard_flags([request.getfixturevalue("chdb_url")]))]
    flags = shard_flags(shard.url for shard in request.getfixturevalue("shards"))
    return [capped_server(sonde, *flags), capped_server(sonde, *flags)]


def start(servers, *flags):
    """Gives the one to read from."""
    return [server.start(*flags) for server in servers][-1]


def send(servers, uploads):
    """Sends (name, stacks, time) triples at once, spread over the servers."""
    with ThreadPoolExecutor(64) as pool:
        list(pool.map(lambda server, each: server.ingest(*each), itertools.cycle(servers), uploads))


def random_uploads(seed, count, start_time, length):
    chance = random.Random(seed)
    return [
        (
            f"{chance.choice(['shop', 'db'])}{{host=web{chance.randrange(8)}}}",
            {f"main;f{chance.randrange(9)};g{n}": chance.randint(1, 999) for n in range(5)},
            start_time + chance.randrange(length),
        )
        for _ in range(count)
    ]


def total(uploads, name="", start_time=0, end_time=2**32):
    return sum(
        (Counter(s) for n, s, t in uploads if re.match(name, n) and start_time <= t < end_time),
        Counter(),
    )


def test_selectors_choose_exactly_their_series(servers):
    reader = start(servers)
    hostile = "x'); DROP TABLE chunks; -- \\\" <b>é"
    uploads = [
        ("shop{host=web1,zone=a}", {"main;a": 1}, None),
        ("shop{host=web2}", {"main;a": 2, "main;b": 4}, None),
        ("shop{host=db1,zone=b}", {"main;b": 8}, None),
        ("shopping{host=web1}", {"main;c": 16}, None),
        (f"odd{{host={hostile}}}", {"main;d": 32}, None),
    ]
    send(servers, uploads)
    quoted = hostile.replace("\\", "\\\\").replace('"', '\\"')
    for selector, samples in {
        "": 63,
        "shop": 15,
        '{service="shop", host=~"web.*"}': 7,
        '{service=~"shop"}': 15,
        '{service!="shop"}': 48,
        '{service=~"shop.*", host!~"web\\d"}': 8,
        'shop{zone=""}': 6,
        'shop{zone!=""}': 9,
        f'{{host="{quoted}"}}': 32,
        '{service="\' OR 1=1 --"}': 0,
    }.items():
        assert reader.stacks(selector).total() == samples, selector
    assert reader.values("host") == {hostile: 32, "web1": 17, "db1": 8, "web2": 6}
    assert reader.api("labels", selector="shop")["labels"] == ["host", "service", "zone"]
    services = reader.api("services")["values"]
    assert services[0] == {"value": "odd", "total": 32 * PERIOD_NS, "samples": 32}


def test_any_range_is_exact_before_and_after_rollups_and_late_uploads(servers):
    first = hours_ago(6)
    chance = random.Random(1)
    ranges = [(first, first + 5 * HOUR), (first + HOUR, first + 2 * HOUR)]
    ranges += [sorted(chance.sample(range(first, first + 5 * HOUR), 2)) for _ in range(3)]
    uploads = []

    def check():
        for since, until in ranges:
            assert reader.stacks("shop", from_=since, to=until) == total(
                uploads, "shop", since, until
            )
        for step in (300, HOUR):
            points = reader.api("timeline", from_=first, to=first + 5 * HOUR, step=step)["points"]
            assert [point["samples"] for point in points] == [
                total(uploads, "", when, when + step).total()
                for when in range(first, first + 5 * HOUR, step)
            ]

    reader = start(servers)
    for seed in (1, 2):  # the second lot comes after its hours were rolled up
        reader.wait_for_upkeep(1)
        lot = random_uploads(seed, 60, first, 5 * HOUR)
        send(servers, lot)
        uploads += lot
        check()
        reader.stop()
        reader.start().wait_for_upkeep(1)
        check()


def test_a_repeated_upload_counts_once_whichever_server_gets_it(servers):
    reader = start(servers, *OFTEN)
    uploads = random_uploads(3, 15, hours_ago(3), HOUR)
    send(servers, uploads + uploads)
    assert reader.stacks() == total(uploads)
    reader.wait_for_upkeep()
    reader.kill()
    reader.start()
    send(servers[::-1], uploads)
    assert reader.stacks() == total(uploads)


def test_a_heap_in_use_is_a_level_and_is_not_added_up_over_time(servers):
    reader = start(servers)
    when = hours_ago(2)
    send(
        servers,
        [
            ("shop.inuse_space{host=a}", {"main;old": 1000}, when),
            ("shop.inuse_space{host=a}", {"main;cache": 300}, when + 10),
            ("shop.inuse_space{host=b}", {"main;cache": 50}, when),
            ("shop.alloc_space{host=a}", {"main;cache": 7}, when),
            ("shop.alloc_space{host=a}", {"main;cache": 8}, when + 10),
        ],
    )
    assert reader.stacks(metric="inuse_space") == {"main;cache": 350}
    assert reader.stacks(metric="allocated") == {"main;cache": 15}


def test_age_takes_first_the_detail_and_then_the_sums(servers):
    reader = start(servers[:1])
    expired, coarse, recent = hours_ago(6 * 24), hours_ago(3 * 24), hours_ago(2)
    lots = {when: random_uploads(when, 10, when, HOUR) for when in (expired, coarse, recent)}
    send([reader], [upload for lot in lots.values() for upload in lot])
    reader.stop()
    reader.start("--retention", "4d", "--detail-retention", "1d").wait_for_upkeep(1)
    assert reader.stacks() == total(lots[coarse] + lots[recent])
    assert reader.stacks(from_=recent, to=recent + 1800) == total(
        lots[recent], "", 0, recent + 1800
    )

    result = reader.query("--since", coarse + 600, "--until", coarse + 660, "-f", "folded")
    assert "not the range asked for" in result.stderr
    whole_hour = sum(int(line.split()[-1]) for line in result.stdout.splitlines())
    assert whole_hour == total(lots[coarse]).total()

    # What is gone stays gone, so a repeat from that time could not be told from a new upload.
    reader.stop()
    assert "--detail-retention" in reader.start().ingest(*lots[coarse][0], status=400).text


def test_a_size_limit_gives_up_the_oldest_and_keeps_the_present(servers):
    reader = start(servers[:1])
    now = int(time.time())
    send([reader], [("shop", {f"main;day{days}": 1}, now - days * DAY) for days in (0, 3, 4)])
    reader.stop()
    reader.start("--max-size", "1").wait_for_upkeep(1)
    assert reader.stacks() == {"main;day0": 1}


def test_totals_stay_exact_when_a_loaded_server_is_killed(servers):
    reader = start(servers, *OFTEN)
    with Uploaders(servers, hosts=12) as load:
        for _ in range(3):
            load.wait_for_more(25)
            reader.kill()
            durable = load.acknowledged.copy()
            reader.start(*OFTEN)
            assert reader.stacks() >= durable
    assert reader.stacks() == load.acknowledged


@pytest.mark.slow
def test_a_shard_that_is_down_gives_errors_and_loses_nothing(sonde, shards):
    flags = shard_flags(shard.url for shard in shards)
    servers = [Server(sonde, *flags), Server(sonde, *flags)]
    reader = start(servers)
    with Uploaders(servers, hosts=12) as load:
        database = flags[1].split(",")[1].rsplit("/", 1)[1]
        wait_until(lambda: int(shards[1].sql(f"SELECT count() FROM {database}.chunks")), "rows")
        shards[1].kill()
        try:
            wait_until(lambda: load.failures[503], "a refused upload")
            for route in ("profile", "services", "labels", "timeline"):
                reply = reader.request(f"/api/v1/{route}", from_="1d")
                assert (reply.status, shards[1].url in reply.text) == (503, True)
            assert shards[1].url in reader.query("--since", "1d", status=2).stderr
            assert reader.request("/healthz").status == 503
        finally:
            shards[1].start()
        load.wait_for_more(12)
    assert reader.request("/healthz").status == 200
    assert [server.stacks() for server in servers] == [load.acknowledged] * 2


@pytest.mark.slow
def test_shards_may_be_added_but_not_left_out_or_reordered(sonde, shards):
    first, second = shard_flags(shard.url for shard in shards)[1].split(",")
    uploads = random_uploads(4, 40, hours_ago(2), HOUR)
    small = Server(sonde, "--clickhouse", first).start()
    send([small], uploads[:20])
    grown = Server(sonde, "--clickhouse", first, "--clickhouse", second).start()
    send([grown], uploads[20:])
    assert grown.stacks() == total(uploads)
    assert "is shard 1 of 2" in small.request("/api/v1/profile", from_="1d").text
    for urls in (second, f"{second},{first}", f"{first},{first}"):
        refused = sonde.run("server", "--listen", ":0", "--clickhouse", urls, status=2)
        assert "but is given as" in refused.stderr


@pytest.mark.parametrize("words", ["AS day", "HAVING"])
@pytest.mark.parametrize("rows", [bytes(11), b"\xff" * 8], ids=["cut", "far in the future"])
def test_upkeep_does_not_act_on_malformed_rows(sonde, words, rows):
    with EmptyShard({words: rows}) as shard:
        Server(sonde, "--clickhouse", shard.url).start().wait_for("sent malformed rows")
        assert not [sql for sql in shard.statements if re.search("DROP|INTO hours", sql)]
