"""The models in PyTorch, with seeded weights and no dropout; their export, and PyTorch's step."""

from collections.abc import Callable
from typing import Any

import torch
import torchvision
import transformers
from torch import Tensor, nn

from bench import zoo
from bench.training import TASKS, VOCABULARY, batches, model_path
from bench.zoo.export import export
from tools.files import atomic

# Loaded now, so that its memory does not count as the training's.
BertClassifier = transformers.BertForSequenceClassification


class SmallBert(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        sizes = {"hidden_size": 256, "num_hidden_layers": 4, "num_attention_heads": 4}
        dropouts = {"hidden_dropout_prob": 0.0, "attention_probs_dropout_prob": 0.0}
        self.bert = BertClassifier(
            transformers.BertConfig(
                vocab_size=VOCABULARY, intermediate_size=1024, **sizes, **dropouts
            )
        )

    def forward(self, ids: Tensor, mask: Tensor, types: Tensor) -> Tensor:
        logits: Tensor = self.bert(ids, attention_mask=mask, token_type_ids=types).logits
        return logits


def build(name: str) -> nn.Module:
    torch.manual_seed(0)
    if TASKS[name].reads_text:
        return SmallBert()
    options = {"dropout": 0.0} if name == "mobilenet_v2" else {}
    module: nn.Module = torchvision.models.get_model(name, **options)
    return module


def export_model(name: str) -> None:
    """In inference mode. Without folding, the batch normalisations stay in the graph."""
    options: dict[str, Any] = {"torchscript": True, "do_constant_folding": False}
    with atomic(model_path(name)) as path:
        export(build(name), batches(name)[0][0], path, **options)


def load(name: str, threads: int, setting: str) -> Callable[[zoo.Tensors, Any], float]:
    torch.set_num_threads(threads)
    task, module = TASKS[name], build(name).train()
    layout = torch.contiguous_format if setting == "plain" else torch.channels_last
    if not task.reads_text:
        module = module.to(memory_format=layout)
    optimizer = getattr(torch.optim, task.optimizer)(
        module.parameters(), fused=setting != "plain", **task.settings
    )
    forward = torch.compile(module) if setting == "compiled" else module

    def step(feed: zoo.Tensors, labels: Any) -> float:
        inputs = [torch.from_numpy(array) for array in feed.values()]
        if not task.reads_text:
            inputs = [x.contiguous(memory_format=layout) for x in inputs]
        optimizer.zero_grad()
        loss = nn.functional.cross_entropy(forward(*inputs), torch.from_numpy(labels))
        loss.backward()
        optimizer.step()
        return float(loss.item())

    return step
