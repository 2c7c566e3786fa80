"""Small files in the layouts of InferSent, GenSen and GloVe."""

from collections import OrderedDict

import numpy as np
import torch

WORD_SIZE, STATE_SIZE = 3, 4


def random_weights(rng, gates, depth=1):
    weights = {}
    for layer in range(depth):
        inputs = 2 * STATE_SIZE if layer else WORD_SIZE
        shapes = {"weight_ih": [inputs], "weight_hh": [STATE_SIZE], "bias_ih": [], "bias_hh": []}
        for suffix in (f"_l{layer}", f"_l{layer}_reverse"):
            for name, columns in shapes.items():
                weights[name + suffix] = rng.normal(size=[gates * STATE_SIZE, *columns])
    return weights


def save_state_dict(path, arrays):
    tensors = OrderedDict((name, torch.tensor(array).float()) for name, array in arrays.items())
    torch.save(tensors, path, _use_new_zipfile_serialization=False)


def write_vectors(path, words):
    vectors = dict(zip(words, np.random.default_rng(9).normal(size=(99, WORD_SIZE)), strict=False))
    lines = [" ".join([word, *map(str, vector)]) for word, vector in vectors.items()]
    path.write_text("\n".join(lines), encoding="utf-8")
    return vectors


def write_infersent(path):
    weights = random_weights(np.random.default_rng(0), gates=4)
    save_state_dict(path, {f"enc_lstm.{name}": array for name, array in weights.items()})
    return weights


def write_gensen(prefix, words, depth=1):
    rng = np.random.default_rng(depth)
    words = ["<s>", "<pad>", "</s>", "<unk>", *words]
    weights, table = random_weights(rng, 3, depth), rng.normal(size=(len(words), WORD_SIZE))
    arrays = {f"encoder.{name}": array for name, array in weights.items()}
    save_state_dict(f"{prefix}.model", {"src_embedding.weight": table} | arrays)
    # As Python 2 pickles a dictionary of byte strings.
    entries = "".join(f"S{repr(word.encode())[1:]}\nI{i}\ns" for i, word in enumerate(words))
    prefix.with_name(f"{prefix.name}_vocab.pkl").write_bytes(
        f"(dS'word2id'\n(d{entries}s.".encode()
    )
    return weights, dict(zip(words, table, strict=True))
