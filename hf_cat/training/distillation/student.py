"""The CNN that `distill` trains: it matches a teacher's scores, and its last layer."""

import math
from copy import deepcopy

import torch
from torch import Tensor, nn
from torch.nn import functional

from hf_cat.data.labelled import Input, halves
from hf_cat.features.processes import from_main
from hf_cat.features.sequences import to_tokens
from hf_cat.inference.tokenization import tokenize
from hf_cat.model import BertWithDomainCNN
from hf_cat.model.head import compare, row_losses
from hf_cat.model.shared_words import shared_features
from hf_cat.model.vocabulary import MAX_CHARACTERS, MAX_TOKENS, VECTOR_STD, WordReader
from hf_cat.progress import track
from hf_cat.training.architecture import STUDENT
from hf_cat.training.examples import Examples
from hf_cat.training.steps import similar_length_batches, take_steps

EPOCHS, MIN_STEPS, MAX_STEPS, BATCH_SIZE, LEARNING_RATE = 12, 300, 4000, 50, 3e-3
EMBEDDING_WEIGHT = 3.0  # of matching the teacher's last layer, beside its answers
TOKEN_DROPOUT = 0.1


class TokenVectors(nn.Module):
    """A learned map of the encoder's own vectors, so that a token that no text had gets one too.

    Only the tokens of words that several rows share get an offset, which would give others away.
    """

    known: Tensor
    places: Tensor

    def __init__(self, teacher: BertWithDomainCNN, texts: list[Input], size: int) -> None:
        super().__init__()
        known = teacher.encoder.get_input_embeddings().weight.detach().float().cpu()
        known = known - known.mean(0)
        directions = torch.linalg.eigh((known.T @ known).double()).eigenvectors.flip(1).float()
        known = known @ directions
        known[pad_id := teacher.config.pad_token_id] = 0
        self.register_buffer("known", known * VECTOR_STD / known[:, :size].std())
        self.map = nn.Parameter(torch.eye(known.shape[1], size))
        shared = sorted(_tokens_of_shared_words(teacher, texts) - {pad_id})
        self.register_buffer("places", torch.zeros(len(known), dtype=torch.long))
        self.places[shared] = torch.arange(1, len(shared) + 1)
        self.offsets = nn.Embedding(len(shared) + 1, size, padding_idx=0)
        nn.init.zeros_(self.offsets.weight)

    def forward(self, ids: Tensor) -> Tensor:
        ids, of_token = ids.unique(return_inverse=True)
        vectors = self.known[ids] @ self.map + self.offsets(self.places[ids])
        return functional.embedding(of_token, vectors)


def _tokens_of_shared_words(teacher: BertWithDomainCNN, texts: list[Input]) -> set[int]:
    starts = [text[:MAX_CHARACTERS] for item in texts for text in halves(item)]
    sequences = [ids[:MAX_TOKENS] for ids in tokenize(starts, teacher.tokenizer, teacher.config)]
    split = list(WordReader(teacher.tokenizer, {i for ids in sequences for i in ids})(sequences))
    words = (text.words for text in split)
    shared = shared_features([[next(words) for _ in halves(item)] for item in texts])
    return {
        token
        for ids, text in zip(sequences, split, strict=True)
        for token, word in zip(ids, text.word_of_token, strict=True)
        if word is not None and text.words[word] in shared
    }


def train_student(
    teacher: BertWithDomainCNN, texts: list[Input], examples: Examples, embeddings: Tensor
) -> BertWithDomainCNN:
    """`embeddings` has the teacher's last layer for each of the `examples`."""
    config, device, lengths = deepcopy(teacher.config), teacher.device, examples.lengths
    config.update(deepcopy(STUDENT))
    table = TokenVectors(teacher, texts, config.word_size).to(device)
    config.update({"familiarity": {}, "min_confidence": 0.0, "training_summary": {}})
    config.num_pieces = len(table.known)
    student = BertWithDomainCNN(config).to(device).train()
    student.tokenizer, cnn = teacher.tokenizer, student.cnn
    assert cnn is not None

    embeddings = (embeddings - embeddings.mean(0)) / embeddings.std(0).clamp(min=1e-6)
    projection = nn.Linear(len(student.classifier.mean), embeddings.shape[1], device=device)
    batches = math.ceil(len(examples) / BATCH_SIZE)
    epochs = min(max(EPOCHS, math.ceil(MIN_STEPS / batches)), math.ceil(MAX_STEPS / batches))
    weights = nn.ModuleList([student, table, projection]).parameters()
    optimizer = torch.optim.Adam(weights, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(
        optimizer, LEARNING_RATE, epochs * batches, pct_start=0.1, cycle_momentum=False
    )
    steps = (batch for _ in range(epochs) for batch in similar_length_batches(lengths, BATCH_SIZE))

    def loss_of(batch: Tensor) -> Tensor:
        tokens = to_tokens(examples.sequences_of(batch), student)
        is_dropped = torch.rand(tokens.ids.shape, device=device) < TOKEN_DROPOUT
        ids = tokens.ids.masked_fill(is_dropped, config.pad_token_id)
        vectors = cnn.over_tokens(table, tokens._replace(ids=ids))
        vectors = vectors.unflatten(0, (-1, config.sides))
        features = student.classifier.dropout(compare(vectors, config))
        logits, targets = student.classifier.linear(features), examples.targets[batch].to(device)
        loss = row_losses(logits, targets, config.task).mean()
        if config.task == "multi_label":  # or a few labels among many would count for nothing
            loss = loss * config.num_labels
        gap = functional.mse_loss(projection(features), embeddings[batch].to(device))
        return loss + EMBEDDING_WEIGHT * gap

    take_steps(track(steps, "Training the CNN", epochs * batches), loss_of, optimizer, schedule)
    vectors = table(torch.arange(config.num_pieces, device=device)).detach()
    cnn.piece_step = vectors.abs().max() / 127
    cnn.piece_vectors = (vectors / cnn.piece_step).round().to(torch.int8)
    student.eval().load_state_dict(from_main({k: v.cpu() for k, v in student.state_dict().items()}))
    return student
