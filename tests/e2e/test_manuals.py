"""Help, man pages, completions and docs agree with the commands."""

import re

import pytest

from support.needs import need_tools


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


def test_man_pages_render_cleanly_with_every_option(sonde, options):
    need_tools("groff")
    for name, flags in options.items():
        page = sonde.run("manual", "man", name).stdout
        shown = sonde.execute("groff", "-man", "-ww", "-Tascii", "-P-cbou", "-rLL=999n", input=page)
        assert shown.stderr == ""
        assert flags <= set(re.findall(r"--[\w-]+", shown.stdout))


def test_bash_completes_every_option(sonde, options):
    (sonde.folder / "completion").write_text(sonde.run("manual", "bash").stdout)
    script = """
        source completion; COMP_WORDS=(sonde "$1" --); COMP_CWORD=2
        $(complete -p sonde | sed -E 's/.*-F (\\w+).*/\\1/') sonde -- "$1"; echo "${COMPREPLY[@]}"
    """
    for name, flags in options.items():
        assert flags <= set(sonde.execute("bash", "-c", script, "bash", name).stdout.split())


def test_fish_completes_every_option(sonde, options):
    need_tools("fish")
    (sonde.folder / "completion").write_text(sonde.run("manual", "fish").stdout)
    script = "source completion; complete -C 'sonde record --'"
    offered = sonde.execute("fish", "--no-config", "-c", script, env={"HOME": sonde.folder}).stdout
    assert options["record"] - {"--help"} <= set(re.findall(r"^--[\w-]+", offered, re.MULTILINE))


def test_zsh_accepts_its_completions(sonde, options):
    need_tools("zsh")
    script = sonde.run("manual", "zsh").stdout
    sonde.execute("zsh", "-n", input=script)
    assert options["record"] - {"--help"} <= set(re.findall(r"--[\w-]+", script))


def test_the_command_reference_is_current(sonde, repository):
    written = (repository / "docs" / "commands.md").read_text()
    assert written == sonde.run("manual", "markdown").stdout, "see the comment at its top"


def test_links_in_the_docs_lead_somewhere(repository):
    for page in [*repository.glob("*.md"), *repository.glob("docs/*.md")]:
        for target in re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text()):
            assert (page.parent / target).exists(), f"{page.name} links to {target}"
