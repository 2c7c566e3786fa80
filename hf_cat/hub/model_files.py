"""The files of a saved model, which must not outlast it in a folder or a repository."""

import re

# transformers would load an earlier model's weights, adapter or special tokens over a new one's.
MODEL_FILES = re.compile(
    r"""(?x)
    (pytorch_|tf_|flax_|adapter_|base_)?model(-\d+-of-\d+)?\.(safetensors|bin|h5|msgpack)(\.index\.json)?
  | (adapter|fitted|tokenizer)_config\.json
  | (tokenizer|special_tokens_map|added_tokens|vocab)\.json | (vocab|merges)\.txt
  | (spiece|spm|tokenizer|sentencepiece\.bpe)\.model | chat_template\.jinja
  | encoder_code_\w+\.py
    """
)
