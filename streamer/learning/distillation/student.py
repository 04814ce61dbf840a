"""Makes an untrained student from a small encoder and the teacher's vocabulary.

Small encoders are mostly uncased, and a tagger needs case. So the student takes the teacher's tokenizer, and with it
the teacher's windows. A token starts with the encoder's vector for its lower case.
"""

from collections.abc import Mapping
from pathlib import Path

import torch
from torch import Tensor, nn
from torch.nn import functional

from streamer.learning.tagger import TrainableTagger
from streamer.learning.tags import OUTSIDE
from streamer.models.card import GUESSED_TYPES

_RIDGE = 10.0
# The sizes of the inputs from which a token's shift is learnt. They set how fast each part learns.
_TEACHER_SCALE, _CASE_SCALE = 0.05, 10.0
_CASE_SPREAD = 0.02  # of a case's first shift; the vectors of an encoder have about 0.05
_OUTSIDE_BIAS = 4.0

_Spelling = tuple[bool, str]  # whether a token opens a word, and its letters


class _ShiftedVectors(nn.Module):
    """A fixed vector for each token, plus a learnt linear function of its case and of the teacher's vector.

    Unlike training the vectors themselves, this also moves those of the tokens that the text lacks.
    """

    def __init__(self, vectors: Tensor, traits: Tensor, shift: Tensor) -> None:
        super().__init__()
        self.vectors = nn.Buffer(vectors)  # (vocabulary, hidden)
        self.traits = nn.Buffer(traits)  # (vocabulary, traits)
        self.shift = nn.Parameter(shift)  # (traits, hidden)

    def forward(self, ids: Tensor) -> Tensor:
        return self.vectors[ids] + self.traits[ids] @ self.shift


@torch.no_grad()
def make_student(teacher: TrainableTagger, encoder: Path) -> TrainableTagger:
    """Return a tagger with the layers of the BERT `encoder`, and the tokens and tags of `teacher`, on its device."""
    student, generator = TrainableTagger.load(encoder, torch.device("cpu")), torch.Generator().manual_seed(0)
    own, theirs = (tagger.network.get_input_embeddings().weight.cpu() for tagger in (student, teacher))
    theirs = functional.layer_norm(theirs - theirs.mean(0), theirs.shape[1:])
    spellings = _spellings(teacher.tokenizer.get_vocab())
    vectors = _first_vectors(spellings, theirs, _spellings(student.tokenizer.get_vocab()), own)
    cases = torch.zeros(len(theirs), 2)
    cases[list(spellings)] = torch.tensor([_case(letters) for _, letters in spellings.values()]).float()
    case_shifts = torch.randn(2, own.shape[1], generator=generator) * _CASE_SPREAD / _CASE_SCALE
    student.network.set_input_embeddings(
        _ShiftedVectors(
            vectors,
            torch.cat([_TEACHER_SCALE * theirs, _CASE_SCALE * cases], dim=1),
            torch.cat([torch.zeros(theirs.shape[1], own.shape[1]), case_shifts]),
        )
    )
    student.add_types(teacher.tags.types, seed=0)
    student.head.bias.zero_()[OUTSIDE] = _OUTSIDE_BIAS
    student.tokenizer, student.tags = teacher.tokenizer, teacher.tags
    config = student.network.config
    config.vocab_size, config.pad_token_id = len(vectors), teacher.tokenizer.pad_token_id
    setattr(config, GUESSED_TYPES, getattr(teacher.network.config, GUESSED_TYPES, []))
    for module in student.modules():
        if isinstance(module, nn.Dropout):  # it is slow on a CPU, and soft labels need it little
            module.p = 0.0
    return student.to(teacher.device)


@torch.no_grad()
def fix_vectors(student: TrainableTagger) -> None:
    """Give a trained student a plain table of token vectors, which makes it an ordinary transformers model."""
    every = torch.arange(student.network.config.vocab_size, device=student.device)
    student.network.set_input_embeddings(nn.Embedding.from_pretrained(student.network.get_input_embeddings()(every)))


def _first_vectors(
    spellings: Mapping[int, _Spelling], theirs: Tensor, own_spellings: Mapping[int, _Spelling], own: Tensor
) -> Tensor:
    """Return the encoder's vector for each of the teacher's tokens. Those that it lacks are fitted by regression."""
    known = {spelling: token for token, spelling in own_spellings.items()}
    found = {
        token: known.get((opens, letters), known.get((opens, letters.lower())))
        for token, (opens, letters) in spellings.items()
    }
    shared = [token for token in sorted(found) if found[token] is not None]
    inputs, wanted = functional.pad(theirs, (0, 1), value=1), own[[found[token] for token in shared]]
    seen = inputs[shared]
    vectors: Tensor = inputs @ torch.linalg.solve(seen.T @ seen + _RIDGE * torch.eye(seen.shape[1]), seen.T @ wanted)
    vectors[shared] = wanted
    return vectors


def _spellings(vocabulary: Mapping[str, int]) -> dict[int, _Spelling]:
    """Spell tokens alike, whether their tokenizer marks the start of a word or, as WordPiece does, the rest."""
    tokens = sorted(vocabulary, key=vocabulary.__getitem__)
    mark = max(("##", "\u0120", "\u2581"), key=lambda mark: sum(token.startswith(mark) for token in tokens))
    return {vocabulary[token]: (token.startswith(mark) != (mark == "##"), token.removeprefix(mark)) for token in tokens}


def _case(letters: str) -> tuple[bool, bool]:
    """Tell whether a token has a capital first, and whether it has several and no small letter."""
    return letters[:1].isupper(), letters[:1].isupper() and len(letters) > 1 and letters.isupper()
