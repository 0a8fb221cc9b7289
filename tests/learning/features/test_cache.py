import os
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import numpy as np
import pytest

import learning
from learning.features.cache import FeatureCache, MissingFeaturesError
from learning.storage.atomic import PARTIAL_FILES
from tests.support.damage import failing_reads, unopenable

KILLED_WHILE_WRITING = """
import os, pathlib, signal, sys
import numpy as np
from learning.features.arrays import Features
from learning.features.cache import FeatureCache

os.fsync = lambda _: os.kill(os.getpid(), signal.SIGKILL)
features = Features(np.ones((1, 1, 1, 1)), np.ones((1, 1)), np.ones((1, 0)), np.ones((1, 0)))
FeatureCache(pathlib.Path(sys.argv[1])).add(["lost"], features)
"""


@pytest.fixture
def cache(tmp_path):
    return FeatureCache(tmp_path / "features")


def assert_same(actual, expected):
    for name, array in vars(expected).items():
        np.testing.assert_array_equal(getattr(actual, name), array, strict=True)


def test_a_new_cache_is_empty(cache):
    assert cache.keys() == set()
    assert list(cache.batches([])) == []


@pytest.mark.parametrize("attended", [0, 4])
def test_features_come_back_in_the_order_asked_for(cache, make_features, attended):
    features = make_features(4, attended=attended)
    cache.add(["a", "b"], features.take([0, 1]))
    cache.add(["c", "ü/4"], features.take([2, 3]))
    assert_same(cache.read(["ü/4", "a", "c", "a"]), features.take([3, 0, 2, 0]))


def test_batches_hold_each_wanted_key_once_though_it_was_cached_twice(cache, make_features):
    features = make_features(4)
    cache.add(["0", "1", "2"], features.take([0, 1, 2]))
    cache.add(["2", "3", "3"], features.take([2, 3, 3]))
    batches = list(cache.batches(["3", "2", "0"]))
    assert sorted(key for keys, _ in batches for key in keys) == ["0", "2", "3"]
    for keys, batch in batches:
        assert_same(batch, features.take([int(key) for key in keys]))


def test_chunks_from_other_writers_are_noticed(cache, make_features):
    features = make_features(1)
    assert cache.keys() == set()
    keys = [str(number) for number in range(20)]
    with ThreadPoolExecutor(4) as writers:
        list(writers.map(lambda key: FeatureCache(cache.folder).add([key], features), keys))
    assert cache.keys() == set(keys)


def test_a_missing_key_is_named(cache, make_features):
    cache.add(["a"], make_features(1))
    with pytest.raises(MissingFeaturesError) as caught:
        cache.read(["a", "b"])
    assert caught.value.keys == ["b"]


def test_keys_and_rows_must_match(cache, make_features):
    with pytest.raises(ValueError, match="2 keys for 3 rows"):
        cache.add(["a", "b"], make_features(3))


@pytest.mark.parametrize("kept", [0, 0.5, 0.99])
def test_a_cut_chunk_is_missing_and_can_be_added_again(cache, make_features, kept):
    features = make_features(1)
    cache.add(["a"], features)
    assert cache.keys() == {"a"}
    (chunk,) = cache.folder.iterdir()
    os.truncate(chunk, int(kept * chunk.stat().st_size))
    assert cache.keys() == set()
    cache.add(["a"], features)
    assert_same(cache.read(["a"]), features)


def test_no_changed_byte_is_ever_read_as_a_feature(cache, make_features):
    features = make_features(1, channels=2)
    cache.add(["a"], features)
    (chunk,) = cache.folder.iterdir()
    intact = chunk.read_bytes()
    noticed = 0
    for at in range(len(intact)):
        chunk.write_bytes(intact[:at] + bytes([intact[at] ^ 0xFF]) + intact[at + 1 :])
        reader = FeatureCache(cache.folder)
        with suppress(MissingFeaturesError):  # some bytes, such as a date, do not matter
            assert_same(reader.read(["a"]), features)
            continue
        assert reader.keys() == set()
        noticed += 1
    assert noticed > len(intact) / 2


def test_one_damaged_chunk_has_all_the_others_checked(cache, make_features):
    for key in "abc":
        features = make_features(1)
        cache.add([key], features)
        for chunk in cache.folder.iterdir() if key != "c" else ():
            maps = features.maps.tobytes()
            chunk.write_bytes(chunk.read_bytes().replace(maps, bytes(len(maps))))
    assert cache.keys() == set("abc")
    with pytest.raises(MissingFeaturesError):
        cache.read(["a"])
    assert cache.keys() == {"c"}


@pytest.mark.parametrize("mishap", [failing_reads, unopenable])
@pytest.mark.parametrize("listed", [False, True])
def test_a_chunk_that_cannot_be_read_for_now_is_named_and_kept(
    cache, make_features, mishap, listed
):
    features = make_features(1)
    cache.add(["a"], features)
    (chunk,) = cache.folder.iterdir()
    if listed:
        cache.keys()
    with mishap(chunk), pytest.raises(OSError, match=f"{chunk.name} could not be read"):
        cache.read(["a"])
    assert_same(cache.read(["a"]), features)


@pytest.mark.skipif(sys.platform == "win32", reason="needs SIGKILL")
def test_a_killed_writer_leaves_no_chunk(cache):
    writer = subprocess.run(
        [sys.executable, "-c", KILLED_WHILE_WRITING, cache.folder],
        cwd=Path(learning.__path__[0]).parent,
    )
    assert writer.returncode == -signal.SIGKILL
    assert cache.keys() == set()
    assert list(cache.folder.iterdir()) == list(cache.folder.glob(PARTIAL_FILES)) != []
