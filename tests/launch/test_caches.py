"""Compiled code on a disk that many nodes share, or that cannot be written."""

import os
from pathlib import Path

import numba
import pytest
from numba.core import caching as numba_caching

from mcfmt import caching
from mcfmt.launch.caches import keep_caches_writable


def twice(value):
    return 2 * value


def on_a_new_node():
    return caching.cached(numba.njit(twice))


@pytest.fixture(autouse=True)
def own_cache(tmp_path, monkeypatch):
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path))
    caching._warn_once.cache_clear()


def test_nodes_that_save_at_once_each_get_their_own_code_back(monkeypatch):
    # Writers at the same moment see none of the others' entries.
    monkeypatch.setattr(numba_caching.IndexDataCacheFile, "_load_index", lambda _: {})
    keys = [("float32", "zen3"), ("float32", "icelake"), ("float64", "zen3")]
    for key in keys:
        on_a_new_node()._cache._cache_file.save(key, f"code for {key}")
    for key in keys:
        assert on_a_new_node()._cache._cache_file.load(key) == f"code for {key}"


def test_code_is_reused_unless_it_is_cut_short_or_of_another_source(tmp_path, monkeypatch):
    def hits():
        function = on_a_new_node()
        assert function(2) == 4
        return function.stats.cache_hits.total()

    assert [hits(), hits()] == [0, 1]
    (file,) = tmp_path.rglob("*.nb?")
    file.write_bytes(file.read_bytes()[:100])
    assert [hits(), hits()] == [0, 1]
    locator = type(on_a_new_node()._cache._impl.locator)
    monkeypatch.setattr(locator, "get_source_stamp", lambda _: "edited")
    assert hits() == 0


@pytest.mark.parametrize(
    ("owner", "step"),
    [("_CacheLocator", "ensure_cache_path"), ("IndexDataCacheFile", "_save_data")],
    ids=["read-only", "over quota"],
)
def test_code_that_cannot_be_saved_runs_with_one_warning(monkeypatch, caplog, owner, step):
    def refuse(*_):
        raise OSError

    monkeypatch.setattr(getattr(numba_caching, owner), step, refuse)
    assert on_a_new_node()(2) == on_a_new_node()(2) == 4
    assert caplog.text.count("NUMBA_CACHE_DIR") == 1


@pytest.mark.parametrize("read_only", [True, False])
def test_a_run_caches_in_its_working_folder_only_if_home_is_read_only(
    tmp_path, monkeypatch, capsys, read_only
):
    home = tmp_path / "home"
    home.touch() if read_only else home.mkdir()  # not even root can write below a file
    monkeypatch.setattr(os, "environ", {"HOME": str(home)})
    keep_caches_writable(tmp_path)
    moved = [Path(path) for name, path in os.environ.items() if name != "HOME"]
    spare = tmp_path / ".snakemake/cache"
    assert moved == ([spare, spare / "matplotlib"] if read_only else [])
    assert capsys.readouterr().err.count("XDG_CACHE_HOME") == read_only
