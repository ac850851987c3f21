"""Text and speech encoders."""

# The type checker does not read PyTorch, so to it nn.Module is Any.
# mypy: allow-subclassing-any

import torch
from torch import Tensor, nn
from torch.nn import functional

from zoo.model import Inputs, Model
from zoo.weights import randomize


def token_inputs(batch: int, seq: int, vocab: int = 30522) -> Inputs:
    """Sentence pairs padded on the right, each row to a different length."""
    position = torch.arange(seq)
    length = torch.randint(seq // 2 + 1, seq, (batch, 1))
    mask = (position < length).long()
    return {
        "input_ids": torch.randint(1, vocab, (batch, seq)) * mask,
        "attention_mask": mask,
        "token_type_ids": (position >= length // 2).long() * mask,
    }


class Bert(nn.Module):
    """BERT with its tanh pooler, or with the normalised mean pooling of sentence embedders."""

    def __init__(self, hidden: int, layers: int, mean_pool: bool) -> None:
        from transformers import BertConfig, BertModel

        super().__init__()
        config = BertConfig(
            hidden_size=hidden,
            num_hidden_layers=layers,
            num_attention_heads=12,
            intermediate_size=4 * hidden,
        )
        self.mean_pool = mean_pool
        self.bert = BertModel(config, add_pooling_layer=not mean_pool)
        randomize(self, {"output.dense.weight": 0.4, "query.weight": 2.0})

    def forward(
        self, input_ids: Tensor, attention_mask: Tensor, token_type_ids: Tensor
    ) -> tuple[Tensor, Tensor]:
        out = self.bert(
            input_ids=input_ids, attention_mask=attention_mask, token_type_ids=token_type_ids
        )
        hidden = out.last_hidden_state
        if not self.mean_pool:
            return hidden, out.pooler_output
        mask = attention_mask.unsqueeze(-1).to(hidden.dtype)
        mean = (hidden * mask).sum(1) / mask.sum(1).clamp(min=1e-9)
        return hidden, functional.normalize(mean, dim=1)


def bert(hidden: int, layers: int, mean_pool: bool) -> Model:
    names = ("input_ids", "attention_mask", "token_type_ids")
    return Model(
        lambda: Bert(hidden, layers, mean_pool),
        token_inputs,
        sizes={"batch": 1, "seq": 128},
        other_sizes={"batch": 3, "seq": 37},
        dynamic_axes={name: {0: "batch", 1: "seq"} for name in names},
        outputs=["last_hidden_state", "sentence_embedding" if mean_pool else "pooler_output"],
    )


class WhisperTinyEncoder(nn.Module):
    """Thirty seconds of 80-bin log-mel frames to 1500 vectors of width 384."""

    def __init__(self) -> None:
        from transformers import WhisperConfig
        from transformers.models.whisper.modeling_whisper import WhisperEncoder

        super().__init__()
        config = WhisperConfig(
            d_model=384, encoder_layers=4, encoder_attention_heads=6, encoder_ffn_dim=1536
        )
        self.encoder = randomize(WhisperEncoder(config), {"q_proj.weight": 2.0})

    def forward(self, mel: Tensor) -> Tensor:
        return self.encoder(mel).last_hidden_state


ENCODERS = {
    "bert_base": bert(hidden=768, layers=12, mean_pool=False),
    "minilm": bert(hidden=384, layers=6, mean_pool=True),
    "whisper_tiny_encoder": Model(
        WhisperTinyEncoder,
        lambda batch: {"mel": torch.randn(batch, 80, 3000)},
        sizes={"batch": 1},
        other_sizes={"batch": 2},
        dynamic_axes={"mel": {0: "batch"}},
        outputs=["last_hidden_state"],
    ),
}
