"""A lab of each kind for each module that asks for it. Their Windows speaks Finnish."""

import pytest

from tests.estate.site import estate


def _lab(profile):
    @pytest.fixture(scope="module")
    def lab(pwsh, tmp_path_factory):
        with estate(profile, tmp_path_factory.mktemp("site"), culture="fi-FI") as served:
            yield served

    return lab


servers = _lab("estate")
cluster = _lab("windows-cluster")
dag_2016 = _lab("2016-dag")
dag_2019 = _lab("2019-dag-two-sites")
