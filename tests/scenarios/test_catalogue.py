"""The catalogue's hosts, as the poller itself reads them from saved trees."""

import pytest

from scenarios import catalogue
from support.machine import Host
from support.product import report


@pytest.mark.parametrize("name", catalogue.HOSTS)
@pytest.mark.parametrize("scale", [1, 3])
def test_a_saved_host_has_the_rails_that_its_operator_expects(
    host: Host, name: str, scale: int
) -> None:
    root = host.folder()
    saved = catalogue.save(name, root, scale)
    found = report(host, "--root", root, "--expect", saved.expect)
    assert found["findings"] == []
    assert len(saved.rails) == scale * len(catalogue.build(name).rails)
    for rail in saved.rails:
        assert found.device(rail.name)["pci"] == rail.address
        assert found.port(rail.name)["state"] == "ACTIVE"
