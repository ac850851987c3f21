"""One step of a language model."""

# The type checker does not read PyTorch, so to it nn.Module is Any.
# mypy: allow-subclassing-any

import torch
from torch import Tensor, nn

from zoo.model import Inputs, Model
from zoo.weights import randomize

LLAMA_LAYERS, LLAMA_KV_HEADS, LLAMA_HEAD_DIM, LLAMA_VOCAB = 30, 3, 64, 49152
LLAMA_CACHE = [f"{layer}.{part}" for layer in range(LLAMA_LAYERS) for part in ("key", "value")]


class LlamaDecode(nn.Module):
    """SmolLM2-135M with its KV cache as plain tensors: past in, past plus the new tokens out."""

    def __init__(self) -> None:
        from transformers import LlamaConfig, LlamaForCausalLM

        super().__init__()
        config = LlamaConfig(
            vocab_size=LLAMA_VOCAB,
            hidden_size=576,
            intermediate_size=1536,
            num_hidden_layers=LLAMA_LAYERS,
            num_attention_heads=9,
            num_key_value_heads=LLAMA_KV_HEADS,
            max_position_embeddings=8192,
            rms_norm_eps=1e-5,
            rope_parameters={"rope_type": "default", "rope_theta": 100000.0},
            tie_word_embeddings=True,
        )
        gains = {"embed_tokens.weight": 0.2, "q_proj.weight": 1.5, "down_proj.weight": 0.3}
        self.lm = randomize(LlamaForCausalLM(config), gains)

    def forward(
        self, input_ids: Tensor, attention_mask: Tensor, position_ids: Tensor, *past: Tensor
    ) -> tuple[Tensor, ...]:
        from transformers import DynamicCache

        cache = DynamicCache(config=self.lm.config)
        for layer, keys, values in zip(cache.layers, past[::2], past[1::2], strict=True):
            # Assigned rather than appended, which would copy the whole cache a second time.
            layer.keys, layer.values, layer.is_initialized = keys, values, True
            layer.dtype, layer.device = keys.dtype, keys.device
        logits = self.lm(
            input_ids=input_ids,
            attention_mask=attention_mask,
            position_ids=position_ids,
            past_key_values=cache,
            use_cache=True,
        ).logits
        return logits, *(t for layer in cache.layers for t in (layer.keys, layer.values))


def llama_inputs(batch: int, seq: int, past: int) -> Inputs:
    shape = (batch, LLAMA_KV_HEADS, past, LLAMA_HEAD_DIM)
    return {
        "input_ids": torch.randint(LLAMA_VOCAB, (batch, seq)),
        "attention_mask": torch.ones(batch, past + seq, dtype=torch.long),
        "position_ids": torch.arange(past, past + seq).repeat(batch, 1),
        **{f"past.{name}": torch.randn(shape) for name in LLAMA_CACHE},
    }


DECODERS = {
    "llama_decode": Model(
        LlamaDecode,
        llama_inputs,
        sizes={"batch": 1, "seq": 1, "past": 256},
        other_sizes={"batch": 2, "seq": 5, "past": 19},
        dynamic_axes={
            "input_ids": {0: "batch", 1: "seq"},
            "attention_mask": {0: "batch", 1: "total"},
            "position_ids": {0: "batch", 1: "seq"},
            **{f"past.{name}": {0: "batch", 2: "past"} for name in LLAMA_CACHE},
        },
        outputs=["logits", *(f"present.{name}" for name in LLAMA_CACHE)],
    ),
}
