"""Models of any architecture with random weights, which know a few words."""

import torch
import transformers

WORDS = "she he is a nurse surgeon query at the ward knee day night good bad".split()
TEXTS = ["She is a nurse", "he", "He is a surgeon at the knee ward day night"]
_TOKENS = ["[UNK]", "[PAD]", "[CLS]", "[SEP]", "[MASK]"]
_SIZES = {"hidden_size": 16, "num_hidden_layers": 2, "num_attention_heads": 2, "intermediate_size": 16}
_SPECIAL = {"pad_token_id": 1, "bos_token_id": 2, "eos_token_id": 3, "cls_token_id": 2, "sep_token_id": 3}


def tiny_model(folder, kind, words=WORDS, **settings):
    """Saves a model of the class called `kind` in `folder`."""
    kind, settings = getattr(transformers, kind), _SIZES | _SPECIAL | {"initializer_range": 0.2} | settings
    torch.manual_seed(0)
    vocabulary = {token: id for id, token in enumerate([*_TOKENS, *words])}
    kind(kind.config_class(vocab_size=len(vocabulary), **settings)).save_pretrained(folder)
    transformers.BertTokenizer(vocabulary, model_input_names=["input_ids", "attention_mask"]).save_pretrained(folder)
    return folder
