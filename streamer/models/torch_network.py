"""Inference through torch and transformers. It serves GPUs, and the models that ONNX cannot run."""

from collections.abc import Sequence
from pathlib import Path

import torch
import transformers

from streamer.models.prepare import Card, Role
from streamer.vectors import Floats

WEIGHTS = "weights"
_GPU_TOKENS = 65_536


def load_transformer(folder: Path, role: Role, attention: str | None = None) -> transformers.PreTrainedModel:
    transformers.logging.disable_progress_bar()
    transformers.logging.set_verbosity_error()
    kind = transformers.AutoModel if role == "encoder" else transformers.AutoModelForTokenClassification
    model: transformers.PreTrainedModel = kind.from_pretrained(
        folder, attn_implementation=attention, dtype=torch.float32
    )
    model.eval()
    return model


class Head(torch.nn.Module):
    """(batch, length) ids -> (batch, dimension) for an encoder, (batch, length, labels) for a tagger."""

    def __init__(self, model: transformers.PreTrainedModel, card: Card) -> None:
        super().__init__()
        self.model = model
        self.card = card

    def forward(self, ids: torch.Tensor, mask: torch.Tensor | None = None) -> torch.Tensor:
        output: torch.Tensor = self.model(input_ids=ids, attention_mask=mask)[0].float()
        if self.card.role == "tagger":
            return output
        if self.card.first_token_pooling:
            return output[:, 0]
        if mask is None:
            return output.mean(dim=1)
        return (output * mask[..., None]).sum(dim=1) / mask.sum(dim=1, keepdim=True)


class TorchNetwork:
    """Runs sequences in padded batches, and halves the batch for good when memory runs out."""

    def __init__(self, head: Head, device: str) -> None:
        self._head = head
        self._device = device
        self._budget = _GPU_TOKENS

    @classmethod
    def load(cls, folder: Path, card: Card, device: str) -> "TorchNetwork":
        head = Head(load_transformer(folder / WEIGHTS, card.role), card)
        if device == "cpu":
            torch.set_num_threads(1)  # its last bits depend on the thread count; callers bring the threads
            return cls(head, device)
        return cls(head.half().to(device), device)

    def __call__(self, sequences: Sequence[Sequence[int]]) -> list[Floats]:
        waiting = sorted(range(len(sequences)), key=lambda at: -len(sequences[at]))
        outputs: dict[int, Floats] = {}
        while waiting:
            longest = len(sequences[waiting[0]])
            batch = waiting[: max(1, self._budget // longest)]
            try:
                outputs.update(zip(batch, self._run([sequences[at] for at in batch]), strict=True))
            except torch.OutOfMemoryError:
                if len(batch) == 1:
                    raise
                self._budget = len(batch) * longest // 2
            else:
                del waiting[: len(batch)]
        return [outputs[at] for at in range(len(sequences))]

    @torch.inference_mode()
    def _run(self, sequences: Sequence[Sequence[int]]) -> list[Floats]:
        card = self._head.card
        lengths = [len(sequence) for sequence in sequences]
        ids = torch.tensor([[*row, *[card.pad_id] * (lengths[0] - len(row))] for row in sequences])
        mask = (torch.arange(lengths[0]) < torch.tensor(lengths)[:, None]).long()
        output = self._head(ids.to(self._device), mask.to(self._device)).cpu().numpy()
        if card.role == "encoder":
            return list(output)
        return [row[:length] for row, length in zip(output, lengths, strict=True)]
