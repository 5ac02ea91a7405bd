"""collectd's DATA_MAX_NAME_LEN, which vendors change, shapes the structs that the plugin fills."""

import re
from pathlib import Path

import pytest

from support.machine import WITH_OWN_MOUNTS
from support.product import BUILD, CHECKOUT
from support.receivers import PRINT_VALUES, stock_collectd
from support.shipped import build

HEADERS = Path("/usr/include/collectd")


def test_configure_takes_it_from_the_installed_headers(host):
    folder, installed = host.folder(), HEADERS / "core/config.h"
    (folder / "theirs.h").write_text(installed.read_text().replace("NAME_LEN 128", "NAME_LEN 1024"))
    replace = f'mount --bind {folder}/theirs.h {installed} && exec "$@"'
    under = [*WITH_OWN_MOUNTS, "sh", "-c", replace, "sh"]

    build(host, folder, f"'{CHECKOUT}/configure' --disable-dependency-tracking", under)

    flags = re.search("^COLLECTD_CPPFLAGS = (.*)", (folder / "Makefile").read_text(), re.M)[1]
    assert "-DDATA_MAX_NAME_LEN=1024" in flags.split()


@pytest.mark.parametrize("length", [64, 1024])
def test_a_plugin_for_another_length_says_so_and_collectd_carries_on(host, tree, length):
    tree.add_port("mlx5_0")
    folder = host.folder()
    flags = f"-D_GNU_SOURCE -DRDMA_VERSION='\"0\"' -DDATA_MAX_NAME_LEN={length} -shared -fPIC"
    flags += f" -I'{CHECKOUT}/src' -I{HEADERS} -I{HEADERS}/core"
    sources = f"'{CHECKOUT}/plugin/rdma.c' '{BUILD}/libcore.a'"
    # The library may have been built for coverage.
    build(host, folder, f"cc {flags} {sources} -lmnl -lgcov -o rdma.so")
    config = f"""{PRINT_VALUES}
        LoadPlugin load
        PluginDir "{folder}"
        LoadPlugin rdma
        <Plugin rdma>
          Root "{tree.root}"
        </Plugin>
    """

    collectd = stock_collectd(host, config)

    collectd.stderr.until(f"DATA_MAX_NAME_LEN of 128, but the plugin was built for {length}")
    for _ in range(3):
        collectd.stderr.until("PUTVAL node1/load/")
    assert "mlx5_0" not in collectd.stop().stderr
