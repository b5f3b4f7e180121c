"""A Llama with tied embeddings as a GGUF file, without a tokenizer."""

from pathlib import Path

import gguf

from bench.engines.peers.checkpoint import Checkpoint, Floats
from bench.engines.workloads import Model

LAYER_NAMES = {
    "input_layernorm": "attn_norm",
    "self_attn.q_proj": "attn_q",
    "self_attn.k_proj": "attn_k",
    "self_attn.v_proj": "attn_v",
    "self_attn.o_proj": "attn_output",
    "post_attention_layernorm": "ffn_norm",
    "mlp.gate_proj": "ffn_gate",
    "mlp.up_proj": "ffn_up",
    "mlp.down_proj": "ffn_down",
}


def interleave_halves(weight: Floats, depth: int) -> Floats:
    """transformers rotates a head's element with that half a head on, llama.cpp with the next."""
    return weight.reshape(-1, 2, depth // 2, weight.shape[1]).swapaxes(1, 2).reshape(weight.shape)


def write_gguf(model: Model, path: Path) -> None:
    tensors = Checkpoint(model)
    config = tensors.config
    writer = gguf.GGUFWriter(path, "llama")
    writer.add_block_count(model.layers)
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(model.width)
    writer.add_feed_forward_length(model.inner)
    writer.add_head_count(model.heads)
    writer.add_head_count_kv(model.groups)
    writer.add_rope_dimension_count(model.depth)
    writer.add_rope_freq_base(config.get("rope_parameters", config)["rope_theta"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_vocab_size(model.vocab)
    writer.add_tokenizer_model("none")

    names = {"embed_tokens": "token_embd", "norm": "output_norm"}
    for layer in range(model.layers):
        names |= {f"layers.{layer}.{old}": f"blk.{layer}.{new}" for old, new in LAYER_NAMES.items()}
    for old, new in names.items():
        tensor = tensors[f"{old}.weight"]
        if new.endswith(("attn_q", "attn_k")):
            tensor = interleave_halves(tensor, model.depth)
        writer.add_tensor(f"{new}.weight", tensor)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
