import os
import shutil
import time

import pytest

from slopewise.errors import InputError


def kept(cache, key, hours_ago, suffix=".bin"):
    def make(path):
        if not suffix:
            path.mkdir()
        (path if suffix else path / "inner").write_bytes(bytes(100))

    path = cache.file(key, make=make, suffix=suffix)
    os.utime(path, (time.time() - 3600 * hours_ago,) * 2)
    return path


def test_trimming_takes_the_least_recently_used_and_spares_the_recent_and_the_foreign(cache):
    used, folder, old, recent = (
        kept(cache, 1, 90),
        kept(cache, 2, 80, ""),
        kept(cache, 3, 70),
        kept(cache, 4, 1),
    )
    (foreign := cache.folder / "thesis.pdf").write_bytes(bytes(1000))
    os.utime(foreign, (0, 0))
    version, generation = used.stat().st_mtime_ns, cache.generation()
    cache.path(1, suffix=".bin")
    assert cache.trim(400) == 0 and cache.generation() == generation
    assert cache.trim(300) == 100 and not folder.exists() and old.exists()
    assert cache.trim(0) == 100 and set(cache.folder.glob("[!.]*")) == {used, recent, foreign}
    assert used.stat().st_mtime_ns == version and cache.generation() != generation


def test_long_work_keeps_what_it_has_asked_for(cache):
    with cache.in_use() as scratch:
        earlier, since = kept(cache, 1, 30), kept(cache, 2, 10)
        os.utime(scratch.parent, (time.time() - 3600 * 20,) * 2)
        cache.trim(0)
        assert since.exists() and not earlier.exists()
    assert cache.trim(0) == 100


def test_the_limit_comes_from_the_environment(cache, monkeypatch):
    kept(cache, 1, 30)
    assert cache.trim() == 0
    monkeypatch.setenv("SLOPEWISE_CACHE_GB", "0")
    assert cache.trim() == 100
    monkeypatch.setenv("SLOPEWISE_CACHE_GB", "lots")
    with pytest.raises(InputError, match="number of gigabytes"):
        cache.trim()


def test_an_emptied_cache_is_noticed_and_an_empty_file_is_made_again(cache):
    generation = cache.generation()
    shutil.rmtree(cache.folder)
    assert cache.generation() != generation
    kept(cache, 1, 0).write_bytes(b"")
    assert kept(cache, 1, 0).stat().st_size == 100
