"""The manual pages, --help, the completion and the sample configuration follow the option table."""

import re
import shlex

import pytest

from support.product import CHECKOUT, PATIENT, RDMASTAT, rdmastat
from support.shipped import CONTRIB, VERSION, sample_config

POLLER_PAGE = CHECKOUT / "standalone/rdmastat.1"
PLUGIN_PAGE = CHECKOUT / "plugin/collectd-rdma.5"

TABLE = "".join((CHECKOUT / f).read_text() for f in ("src/config/options.c", "standalone/args.c"))
ROWS = re.findall(r"""\{\s*(?:NULL|"(\S+)"),\s*(?:NULL|"(\w+)"),\s*(?:0|'(.)'),\s*FORM_""", TABLE)
FLAGS = {(f"-{letter}" if letter else "", f"--{flag}") for flag, _, letter in ROWS if flag}
KEYS = {key for _, key, _ in ROWS if key}
KEYWORD_FLAGS = ["--format", "--group-by", "--preset", "--source"]


def section(host, page, name):
    """A section as `man` shows it, with each paragraph on one line."""
    shown = host.run(["man", "--warnings=w", "-l", page], env={"MANWIDTH": "999", "LC_ALL": "C"})
    assert shown.stderr == ""
    return re.search(rf"^{name}\n(.*?)^\S", shown.stdout, re.M | re.S)[1]


def complete(host, *words):
    script = f"""
        . {CONTRIB}/rdmastat.bash
        COMP_WORDS=(rdmastat "$@") COMP_CWORD=$#
        $(complete -p rdmastat | cut -d' ' -f3)
        printf '%s\\n' "${{COMPREPLY[@]}}"
    """
    return set(host.run(["bash", "-c", script, "bash", *words]).stdout.splitlines()) - {""}


def test_the_poller_page_has_every_flag_and_no_other(host):
    options = section(host, POLLER_PAGE, "OPTIONS")
    assert set(re.findall(r"\n\n? {7}(?:(-\w), )?(--[\w-]+)", options)) == FLAGS


def test_the_plugin_page_has_every_key_and_no_other(host):
    options = section(host, PLUGIN_PAGE, "OPTIONS")
    assert set(re.findall(r"^ {7}(\w+) [A-Z]+(?: \.\.\.)?$", options, re.M)) == KEYS


def test_the_sample_configuration_has_every_key_and_no_other():
    assert set(re.findall(r"^ +#(\w+)", sample_config("rdma.conf"), re.M)) == KEYS


def test_help_has_every_flag_and_no_other(host):
    assert set(re.findall(r"^ +(?:(-\w), )?(--[\w-]+)", rdmastat(host, "-h").stdout, re.M)) == FLAGS


def test_the_examples_of_help_and_the_page_run(host, tree):
    tree.add_port("mlx5_0")
    for text in rdmastat(host, "--help").stdout, section(host, POLLER_PAGE, "EXAMPLES"):
        examples = re.findall(r"^ +rdmastat (.*?)(?:  .*)?$", text, re.M)
        assert len(examples) >= 3
        for example in examples:
            words = shlex.split(example.split(" | ")[0])
            while words and re.fullmatch(r"[\d.]+", words[-1]):
                words.pop()
            if "trace" in words:
                assert words.pop().endswith("ms")
            output = host.folder() / "output"
            once = [] if {"--check", "--health"} & set(words) else ["--output", output, 0.05, 1]
            if "--top" in words:
                command = shlex.join(map(str, [RDMASTAT, *words, "--root", tree.root, 0.05, 1]))
                host.run(["script", "-qec", command, "/dev/null"])
            else:
                rdmastat(host, *words, "--root", tree.root, *PATIENT, *once)


def test_completion_has_every_flag_and_no_other(host):
    assert complete(host, "--") == {flag for _, flag in FLAGS}


@pytest.mark.parametrize("flag", KEYWORD_FLAGS)
def test_completion_and_the_page_have_the_keywords_that_a_flag_allows(host, flag):
    message = rdmastat(host, flag, "wrong", check=False).stderr
    allowed = set(re.split(", | or ", re.search("expected (?:one of )?(.*)", message)[1]))
    assert complete(host, flag, "") == complete(host, flag, "=") == allowed
    options = section(host, POLLER_PAGE, "OPTIONS")
    paragraph = re.search(rf"{flag} [A-Z]+\n(.*)", options)[1]
    assert allowed <= set(re.findall(r"\w+", paragraph))


def test_completion_offers_the_gpu_sources_only_after_the_equals_sign(host):
    assert complete(host, "--gpu", "=") == {"nvml", "amdgpu", "atopgpud"}
    assert complete(host, "--gpu", "=", "n") == {"nvml"}
    assert "nvml" not in complete(host, "--gpu", "") and complete(host, "--gpu", "--to") == {
        "--top"
    }


def test_completion_offers_devices_without_running_their_names(host, tree):
    for device in "mlx5_0", "mlx5_1", "efa_0", "mlx$(echo 5)":
        tree.add_port(device)
    offered = complete(host, "--root", tree.root, "-d", "mlx")
    assert offered == {"mlx5_0", "mlx5_1", r"mlx\$\(echo\ 5\)"}


def test_one_version_everywhere(host):
    assert VERSION in rdmastat(host, "--version").stdout.split()
    for page in POLLER_PAGE, PLUGIN_PAGE:
        assert f'"collectd-rdma {VERSION}"' in page.read_text()
    assert (CONTRIB / "debian/changelog").read_text().startswith(f"collectd-rdma ({VERSION})")
    assert ["Version:", VERSION] in map(str.split, (CONTRIB / "collectd-rdma.spec").open())
