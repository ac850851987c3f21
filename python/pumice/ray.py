"""Batch inference with Ray Data. It needs `pip install pumice[ray]`."""

from collections.abc import Mapping
from typing import Any

import ray
import ray.data
from numpy.typing import NDArray

from pumice._errors import InputError
from pumice._ort_options import nth_gpu
from pumice._session import Model, Session

__all__ = ["Predictor", "predict"]

Batch = Mapping[str, NDArray[Any]]


class Predictor:
    """For Dataset.map_batches: one Session, on the GPU that Ray gave this worker if it gave one.

    Args:
        model: As for a Session. A path must be readable on every node.
        columns: For each input whose column has another name, that name.
        options: As for a Session.
    """

    def __init__(
        self, model: Model, columns: Mapping[str, str] | None = None, **options: Any
    ) -> None:
        if gpus := ray.get_gpu_ids():
            options.setdefault("device", nth_gpu(int(gpus[0])))
        self._session = Session(model, **options)
        self._columns = {port.name: port.name for port in self._session.get_inputs()}
        self._columns.update(columns or {})
        self._outputs = [port.name for port in self._session.get_outputs()]

    def __call__(self, batch: Batch) -> Batch:
        """The batch, with a column for each output."""
        if missing := [column for column in self._columns.values() if column not in batch]:
            raise InputError(f"the dataset has no column {missing[0]!r}; it has {list(batch)}")
        feeds = {name: batch[column] for name, column in self._columns.items()}
        results = dict(zip(self._outputs, self._session.run(None, feeds), strict=True))
        rows = len(next(iter(batch.values())))
        for name, result in results.items():
            if result.shape[:1] != (rows,):
                raise InputError(f"output {name!r} is {list(result.shape)}, for {rows} rows")
        return {**batch, **results}


def predict(
    dataset: ray.data.Dataset,
    model: Model,
    *,
    workers: int,
    gpus_per_worker: float = 1,
    batch_size: int = 32,
    columns: Mapping[str, str] | None = None,
    **options: Any,
) -> ray.data.Dataset:
    """The dataset, with a column for each of the model's outputs.

    The first axis of each input and output is the batch. If a worker dies, Ray starts another and
    runs its rows again.

    Args:
        gpus_per_worker: 1, a fraction to share a GPU, or 0 to leave the choice of device to pumice.
    """
    return dataset.map_batches(
        Predictor,
        fn_constructor_args=(model, columns),
        fn_constructor_kwargs=options,
        batch_size=batch_size,
        batch_format="numpy",
        compute=ray.data.ActorPoolStrategy(size=workers),
        num_gpus=gpus_per_worker,
    )
