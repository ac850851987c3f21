"""pumice.ray, on a local cluster."""

import os
import signal

import numpy as np
import pytest

from manual import run_python, write_stand_ins
from small_models import WEIGHTS, dense

pytestmark = pytest.mark.slow

ROWS = np.random.default_rng(0).normal(size=(96, 32)).astype(np.float32)


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    return tmp_path_factory.mktemp("home")


@pytest.fixture(scope="module")
def ray(home):
    # Ray stays on the loopback address, and reports nothing. Without that file in the home folder
    # it would still ask the clouds' metadata services where it runs.
    (home / "ray_bootstrap_config.yaml").write_text("{}")
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(home)  # The workers start there.
        patch.setenv("HOME", str(home))
        patch.setenv("RAY_USAGE_STATS_ENABLED", "0")
        patch.setenv("RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER", "0")
        import ray

        ray.init(
            "local", num_cpus=3, num_gpus=0, include_dashboard=False, object_store_memory=2**28
        )
        yield ray
        ray.shutdown()


def test_two_workers_lose_no_row_when_one_is_killed(ray, tmp_path, monkeypatch):
    import pumice.ray

    class Mortal(pumice.ray.Predictor):
        def __init__(self, *arguments, **options):
            super().__init__(*arguments, **options)
            (tmp_path / f"started-{os.getpid()}").touch()

        def __call__(self, batch):
            results = super().__call__(batch)
            if 40 in batch["id"] and not (tmp_path / "killed").exists():
                (tmp_path / "killed").touch()
                os.kill(os.getpid(), signal.SIGKILL)
            return results

    monkeypatch.setattr(pumice.ray, "Predictor", Mortal)
    items = [{"id": i, "features": row} for i, row in enumerate(ROWS)]
    dataset = ray.data.from_items(items, override_num_blocks=12)
    model, columns = dense(tmp_path, rows="n"), {"x": "features"}
    rows = pumice.ray.predict(
        dataset, model, workers=2, gpus_per_worker=0, batch_size=8, columns=columns
    ).take_all()

    assert (tmp_path / "killed").exists()
    assert len(list(tmp_path.glob("started-*"))) == 3  # two, and one in place of the killed one
    rows.sort(key=lambda row: row["id"])
    assert [row["id"] for row in rows] == list(range(len(ROWS)))
    np.testing.assert_allclose(
        [row["y"] for row in rows], -np.maximum(ROWS, 0) @ WEIGHTS, atol=1e-4
    )


def test_the_manuals_example_runs(ray, home, monkeypatch):
    write_stand_ins(home)
    monkeypatch.chdir(home)
    run_python("ray.md")


def test_a_missing_column_is_named(ray, tmp_path):
    import pumice.ray

    predictor = pumice.ray.Predictor(dense(tmp_path, rows="n"), device="cpu")
    with pytest.raises(pumice.InputError, match=r"no column 'x'; it has \['features'\]"):
        predictor({"features": ROWS})


def test_a_worker_opens_the_gpu_that_ray_gave_it(ray, tmp_path, monkeypatch):
    import pumice.ray

    monkeypatch.setattr(ray, "get_gpu_ids", lambda: ["99"])
    with pytest.raises(pumice.DeviceError, match="no GPU number 99"):
        pumice.ray.Predictor(dense(tmp_path))
