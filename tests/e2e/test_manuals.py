"""Help, man pages, completions and docs agree with the commands."""

import re

import pytest

from support.needs import need_tools
from support.runner import Runner
from support.tmux import Terminal
from support.truth import wait_until


@pytest.fixture(scope="module")
def options(module_sonde):
    """The long options of each command, as its help lists them."""
    names = module_sonde.run("manual", "names").stdout.split()
    helps = {name: module_sonde.run(name, "--help").stdout for name in names}
    listed = re.compile(r"^ +(?:-\w, )?(--[\w-]+)", re.MULTILINE)
    return {name: set(listed.findall(text)) for name, text in helps.items()}


def test_every_command_refuses_an_unknown_option(sonde, options):
    assert {"record", "report", "server"} < set(options)
    for name in options:
        assert "--no-such-option" in sonde.run(name, "--no-such-option", status=2).stderr


def test_query_does_not_offer_the_filters_that_it_refuses(options):
    refused = {"--thread", "--process", "--time"}
    assert refused < options["report"]
    assert not refused & options["query"]


def man_page(sonde, *name):
    need_tools("groff")
    page = sonde.run("manual", "man", *name).stdout
    shown = sonde.execute("groff", "-man", "-ww", "-Tascii", "-P-cbou", "-rLL=999n", input=page)
    assert shown.stderr == ""
    return shown.stdout


def test_man_pages_render_cleanly_with_every_option(sonde, options):
    for name, flags in options.items():
        assert flags <= set(re.findall(r"--[\w-]+", man_page(sonde, name)))


def test_a_man_page_has_its_title_in_capitals(sonde, options):
    for name in options:
        assert man_page(sonde, name).startswith(f"SONDE-{name.upper()}(1)")


def test_the_main_man_page_has_the_variables_that_the_source_reads(sonde, repository):
    source = "".join(path.read_text() for path in repository.glob("src/**/*.c"))
    read = set(re.findall(r'(?:getenv|setting|_variable|from_environment)\("(\w+)"', source))
    read |= set(re.findall(r"(?:getenv|setting)\((\w+)_ENV_VAR", source))
    section = re.search(r"^ENVIRONMENT$(.*)^FILES$", man_page(sonde), re.S | re.M)[1]
    assert set(re.findall(r"\b[A-Z_]{4,}\b", section)) == read - {"HOME", "PATH"}


# Only an interactive bash or zsh splits a line as it would for a user, so those two are typed at.
# Tab inserts all that is on offer, and Enter saves the words.
BASH_SETUP = "source _sonde; bind 'TAB: insert-completions'"
ZSH_SETUP = """
    fpath=($PWD $fpath); autoload compinit; compinit -u -D
    insert_all() { _main_complete; compstate[insert]=all; }
    zle -C insert_all complete-word insert_all; bindkey '^I' insert_all
"""
SAVE_WORDS = """
    sonde() { printf '%s ' "$@" > saving; mv saving offered; }; PS1='ready> '
"""
SHELLS = {"bash": ("bash", BASH_SETUP), "zsh": ("zsh -d", ZSH_SETUP)}


@pytest.fixture(scope="module", params=["bash", "zsh", "fish"])
def complete(request, stage, tmp_path_factory):
    """The words that Tab offers for the last word of `sonde LINE`, without any `--name=`."""
    shell = request.param
    need_tools(shell)
    sonde = Runner(stage / "sonde", tmp_path_factory.mktemp(shell))
    home = sonde.folder
    (home / "_sonde").write_text(sonde.run("manual", shell).stdout)
    (home / "a-file.txt").touch()
    (home / "bin").mkdir()
    (home / "bin" / "my-program").touch(0o755)
    (home / "bin" / "sonde").symlink_to(sonde.path)
    settings = {"HOME": home, "PATH": f"{home}/bin:/usr/bin:/bin"}

    def ask_fish(line):
        script = "source _sonde; complete -C $argv[1]"
        found = sonde.execute("fish", "-c", script, f"sonde {line}", env=settings).stdout
        return [row.split("\t")[0] for row in found.splitlines()]

    def type_in(line):
        offered = home / "offered"
        offered.unlink(missing_ok=True)
        terminal.press(f"sonde {line}", "Tab", "Enter")
        wait_until(offered.exists, f"{shell} to complete `{line}`")
        return offered.read_text().split()[line.count(" ") :]

    if shell != "fish":
        command, setup = SHELLS[shell]
        (home / f".{shell}rc").write_text(setup + SAVE_WORDS)
        variables = " ".join(f"{name}={value}" for name, value in settings.items())
        terminal = Terminal(sonde, f"env -i TERM=xterm {variables} {command}")
        terminal.wait_for("ready>")
    ask = ask_fish if shell == "fish" else type_in
    yield lambda line: {re.sub(r"^-.*=(?=.)|=$", "", word) for word in ask(line)}
    sonde.end_all()


def test_shells_complete_every_option(complete, options):
    for name, flags in options.items():
        assert complete(f"{name} --") == flags | {"--help"}


def test_shells_complete_every_format(sonde, complete):
    formats = set(sonde.run("export", "-f", "none", status=2).stderr.split("from:")[1].split())
    assert {"svg", "pprof", "llvm-sample"} < formats
    assert complete("export -f ") == complete("query --format=") == formats


def test_shells_complete_events_that_exist(sonde, complete):
    events = complete("record -e ")
    assert {"page-faults", "cycles"} < events
    for event in events:
        # The machine may lack its counter.
        assert (
            "no event named"
            not in sonde.run("record", "-e", event, "--", "true", status=None).stderr
        )


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("diff -f ", "svg html"),
        ("report --by ", "function line file module thread process label:"),
        ("query --by=f", "function file"),
        ("query --by ", "function line file module label:"),
        ("view --metric al", "allocated allocations"),
        ("record --engine=t", "timer"),
        ("record --engine p", "perf ptrace"),
        ("record --heap=", "all"),
        ("record -o a-", "a-file.txt"),
        ("record --output=a-", "a-file.txt"),
        ("record -F a-", "a-"),
        ("record -- my-pr", "my-program"),
        ("trace main -- my-pr", "my-program"),
        ("pause -- ./bin/my", "./bin/my-program"),
        ("record -- my-program a-", "a-file.txt"),
        ("record -- my-program --eng", "--eng"),
        ("report -- my-pr", "my-pr"),
        ("report --focus record --eng", "--eng"),
        ("report a-", "a-file.txt"),
        ("help re", "record report"),
        ("he", "help"),
        ("--v", "--version"),
    ],
)
def test_shells_complete(complete, line, expected):
    """Where nothing is offered, the word stays as it was typed."""
    assert (complete(line) or {line.split()[-1]}) == set(expected.split())


def test_the_command_reference_is_current(sonde, repository):
    written = (repository / "docs" / "commands.md").read_text()
    assert written == sonde.run("manual", "markdown").stdout, "see the comment at its top"


def test_links_in_the_docs_lead_somewhere(repository):
    for page in [*repository.glob("*.md"), *repository.glob("docs/*.md")]:
        for target in re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text()):
            assert (page.parent / target).exists(), f"{page.name} links to {target}"
