"""The CNN that `distill` trains: it matches a teacher's scores, and its last layer."""

import math
from copy import deepcopy

import torch
from torch import Tensor, nn
from torch.nn import functional

from hf_cat.data.labelled import Input, halves
from hf_cat.features.processes import from_main
from hf_cat.features.sequences import to_tokens
from hf_cat.model import BertWithDomainCNN
from hf_cat.model.head import compare, row_losses
from hf_cat.model.vocabulary import Vocabulary
from hf_cat.progress import track
from hf_cat.training.architecture import STUDENT
from hf_cat.training.examples import Examples
from hf_cat.training.steps import similar_length_batches, take_steps

EPOCHS, MIN_STEPS, MAX_STEPS, BATCH_SIZE, LEARNING_RATE = 6, 300, 4000, 50, 3e-3
EMBEDDING_WEIGHT = 3.0  # of matching the teacher's last layer, beside its answers


def new_student(teacher: BertWithDomainCNN, texts: list[Input]) -> BertWithDomainCNN:
    vocabulary = Vocabulary(teacher.tokenizer, list(map(halves, texts)), "encoder", is_full=False)
    config = deepcopy(teacher.config)
    config.update(deepcopy(STUDENT) | vocabulary.config_fields())
    config.update({"familiarity": {}, "min_confidence": 0.0, "training_summary": {}})
    student = BertWithDomainCNN(config)
    assert student.cnn is not None
    vocabulary.fill(student.cnn, teacher.encoder.get_input_embeddings().weight.float().cpu())
    student.tokenizer = teacher.tokenizer
    return student.to(teacher.device)


def train_student(student: BertWithDomainCNN, examples: Examples, embeddings: Tensor) -> None:
    config, device, lengths = student.config, student.device, examples.lengths
    embeddings = (embeddings - embeddings.mean(0)) / embeddings.std(0).clamp(min=1e-6)
    projection = nn.Linear(len(student.classifier.mean), embeddings.shape[1], device=device)
    batches = math.ceil(len(examples) / BATCH_SIZE)
    epochs = min(max(EPOCHS, math.ceil(MIN_STEPS / batches)), math.ceil(MAX_STEPS / batches))
    optimizer = torch.optim.Adam([*student.parameters(), *projection.parameters()], fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(
        optimizer, LEARNING_RATE, epochs * batches, pct_start=0.1, cycle_momentum=False
    )
    student.train()
    steps = (batch for _ in range(epochs) for batch in similar_length_batches(lengths, BATCH_SIZE))

    def loss_of(batch: Tensor) -> Tensor:
        assert student.cnn is not None
        tokens = to_tokens(examples.sequences_of(batch), student)
        vectors = student.cnn(tokens.ids, tokens.mask).unflatten(0, (-1, config.sides))
        features = student.classifier.dropout(compare(vectors, config))
        logits, targets = student.classifier.linear(features), examples.targets[batch].to(device)
        loss = row_losses(logits, targets, config.task).mean()
        if config.task == "multi_label":  # or a few labels among many would count for nothing
            loss = loss * config.num_labels
        gap = functional.mse_loss(projection(features), embeddings[batch].to(device))
        return loss + EMBEDDING_WEIGHT * gap

    take_steps(track(steps, "Training the CNN", epochs * batches), loss_of, optimizer, schedule)
    student.eval().load_state_dict(from_main({k: v.cpu() for k, v in student.state_dict().items()}))
