"""Gradients, and training straight from an inference model."""

import json
import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, dataclass
from typing import Any, Literal, NamedTuple

import foveal
from foveal import _native, ops
from foveal._errors import InvalidArgumentError
from foveal._native import Model
from foveal._types import Path, Source

Feeds = Mapping[str, Any]


def vjp(
    function: Callable[..., Any], inputs: Sequence[Any], cotangents: Any, /, **attributes: Any
) -> tuple[Any, ...]:
    """The gradient of sum(function(*inputs, **attributes) * cotangents) for each input.

    `function` is an operator, or a function of operators. If it has several results, `cotangents`
    is a tuple with one for each, or `None` for a result that does not count. An input that is not
    floats has zeros for a gradient. It works on arrays, and on the symbols of a graph.
    """
    given = cotangents if isinstance(cotangents, tuple) else (cotangents,)
    counted = [index for index, cotangent in enumerate(given) if cotangent is not None]
    if not counted:
        raise InvalidArgumentError("vjp: expected at least one cotangent")

    def chosen_results(*arguments: Any) -> list[Any]:
        results = function(*arguments, **attributes)
        results = results if isinstance(results, tuple | list) else [results]
        if len(results) != len(given):
            raise InvalidArgumentError(f"expected {len(results)} cotangents, got {len(given)}")
        return [results[index] for index in counted]

    def weighted_sum(*arguments: Any) -> Any:
        results = chosen_results(*arguments[: len(inputs)])
        first, *rest = (
            ops.reduce_sum(ops.cast(result, dtype="float64") * ops.cast(weight, dtype="float64"))
            for result, weight in zip(results, arguments[len(inputs) :], strict=True)
        )
        return sum(rest, first)

    weights = [given[index] for index in counted]
    if len(weights) == 1:
        return tuple(ops.vjp(weights[0], *inputs, function=chosen_results))
    variables = tuple(range(len(inputs)))
    return tuple(ops.vjp(1.0, *inputs, *weights, function=weighted_sum, variables=variables))


@dataclass(frozen=True)
class SGD:
    """As `torch.optim.SGD`."""

    lr: float = 1e-3
    momentum: float = 0.0
    dampening: float = 0.0
    weight_decay: float = 0.0
    nesterov: bool = False


@dataclass(frozen=True)
class Adam:
    """As `torch.optim.Adam`. With `nesterov`, the mean looks one step ahead."""

    lr: float = 1e-3
    betas: tuple[float, float] = (0.9, 0.999)
    eps: float = 1e-8
    weight_decay: float = 0.0
    nesterov: bool = False


@dataclass(frozen=True)
class AdamW(Adam):
    """As `torch.optim.AdamW`: the weights decay apart from the gradient."""

    weight_decay: float = 1e-2


_OPTIMIZER_NAMES: dict[type, str] = {SGD: "sgd", Adam: "adam", AdamW: "adamw"}


class StepReport(NamedTuple):
    loss: float
    accuracy: float  # NaN unless the labels are class numbers.
    gradient_norm: float  # Before clipping.
    updated: bool
    skipped: bool  # The loss or a gradient was not finite, and no weight has changed.


class TrainingProgress(NamedTuple):
    steps: int
    updates: int
    skipped_updates: int
    overflowed: bool  # A step has been skipped since `clear_overflow`.
    learning_rate: float
    loss_scale: float
    workspace_bytes: int


def _patterns(given: str | Sequence[str]) -> list[str]:
    return [given] if isinstance(given, str) else list(given)


class Trainer:
    """Trains a model, or the file of one. docs/training.md describes the options."""

    def __init__(
        self,
        model: Source | Model,
        loss: str = "cross_entropy",
        optimizer: SGD | Adam | None = None,
        *,
        label_smoothing: float = 0.0,
        output: str | None = None,
        freeze: str | Sequence[str] = (),
        train: str | Sequence[str] = (),
        classes: int | None = None,
        freeze_statistics: bool = False,
        dropout: bool = True,
        seed: int = 0,
        clip_norm: float | None = None,
        accumulate: int = 1,
        loss_scale: float | Literal["dynamic"] = 1.0,
        precision: str = "f32",
        threads: int | None = None,
        device: str | None = None,
    ) -> None:
        optimizer = SGD() if optimizer is None else optimizer
        if type(optimizer) not in _OPTIMIZER_NAMES:
            raise InvalidArgumentError(f"optimizer: expected SGD, Adam or AdamW, got {optimizer!r}")
        self._model = model if isinstance(model, Model) else foveal.load(model)
        self._trainer = _native.Trainer(
            self._model,
            loss=loss,
            optimizer=_OPTIMIZER_NAMES[type(optimizer)],
            label_smoothing=label_smoothing,
            output=output,
            freeze=_patterns(freeze),
            train=_patterns(train),
            classes=classes or 0,
            freeze_statistics=freeze_statistics,
            no_dropout=not dropout,
            seed=seed,
            clip_norm=clip_norm or 0,
            accumulate=accumulate,
            loss_scale=0 if loss_scale == "dynamic" else loss_scale,
            dynamic_loss_scale=loss_scale == "dynamic",
            precision=precision,
            threads=threads or 0,
            device=device,
            **asdict(optimizer),
        )
        self.learning_rate = optimizer.lr
        self.last_step: StepReport | None = None

    def step(self, feeds: Feeds, labels: Any = None) -> float:
        """Learns from one batch, and gives its loss. `last_step` then tells more."""
        self.last_step = StepReport(*self._trainer.step(feeds, labels))
        return self.last_step.loss

    def evaluate(self, feeds: Feeds, labels: Any = None) -> StepReport:
        """The loss and the accuracy in inference mode."""
        return StepReport(*self._trainer.evaluate(feeds, labels))

    def predict(self, feeds: Feeds) -> dict[str, Any]:
        """The model's outputs in inference mode."""
        names = (port.name for port in self._model.outputs)
        return dict(zip(names, self._trainer.predict(feeds), strict=True))

    def profile(self, feeds: Feeds, labels: Any = None) -> dict[str, Any]:
        """Makes a step, and gives the time of each kernel as `Model.profile` does."""
        report: dict[str, Any] = json.loads(self._trainer.profile(feeds, labels))
        return report

    @property
    def progress(self) -> TrainingProgress:
        return TrainingProgress(*self._trainer.progress())

    @property
    def learning_rate(self) -> float:
        return self.progress.learning_rate

    @learning_rate.setter
    def learning_rate(self, rate: float) -> None:
        try:
            self._trainer.set_learning_rate(rate)
        except TypeError:
            raise InvalidArgumentError(f"the learning rate cannot be {rate!r}") from None

    def clear_overflow(self) -> None:
        self._trainer.clear_overflow()

    def weights(self) -> dict[str, Any]:
        """A copy of each weight that is trained."""
        return self._trainer.weights()

    def save(self, path: Path) -> None:
        """Writes the inference model, with the weights as they are now, as ONNX."""
        self._trainer.save(os.fsdecode(path))

    def checkpoint(self, path: Path, note: str = "") -> None:
        """Writes all that `restore` needs, at once or not at all."""
        self._trainer.checkpoint(os.fsdecode(path), note)

    def restore(self, path: Path) -> str:
        """Goes back to a checkpoint of the same model and optimizer, and gives its note."""
        return self._trainer.restore(os.fsdecode(path))
