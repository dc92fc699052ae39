import pickle

import diskcache

from markerloom.pages.shell.background import SpawningManager
from markerloom.pages.shell.follower import follow


def test_a_job_is_sent_without_its_code(tmp_path):
    """The standard pickle sends functions by name alone, so this holds on every Python what 3.15 needs."""
    cache = diskcache.Cache(tmp_path)
    job = pickle.loads(pickle.dumps(SpawningManager(cache).make_job_fn(follow, True)))
    job("result", "progress", [0.0], {})
    assert list(cache["result-set_props"]) == ["follower-ended"]
