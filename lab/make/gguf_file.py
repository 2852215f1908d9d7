"""Writes a SmolLM2 or SmolLM3 checkpoint as a GGUF file, to test and measure llama.cpp on the built-in weights.

python -m lab.make.gguf_file chat smollm3.gguf --quantisation Q4_0
"""

import argparse
import json
from pathlib import Path
from typing import Any

import gguf
from safetensors import safe_open

from socialsig import models

# llama.cpp's names for each model's architecture, and for the rule by which its tokenizer splits text.
_ARCHITECTURES = {"llama": (gguf.MODEL_ARCH.LLAMA, "smollm"), "smollm3": (gguf.MODEL_ARCH.SMOLLM3, "smaug-bpe")}


def write_gguf(source: Path, target: Path, quantisation: str = "Q8_0", *, template: str | None = None) -> Path:
    """`template` replaces the model's chat template. An empty one makes a file like that of a base model."""
    config = json.loads((source / "config.json").read_bytes())
    architecture, splitting = _ARCHITECTURES[config["model_type"]]
    writer = gguf.GGUFWriter(target, gguf.MODEL_ARCH_NAMES[architecture])
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_rope_freq_base(config["rope_theta"])
    writer.add_tokenizer_pre(splitting)
    _add_vocabulary(writer, source, config)
    if template := _template(source) if template is None else template:
        writer.add_chat_template(template)
    _add_weights(
        writer, source, config, gguf.get_tensor_name_map(architecture, config["num_hidden_layers"]), quantisation
    )
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
    return target


def _template(source: Path) -> str:
    if (file := source / "chat_template.jinja").is_file():
        return file.read_text(encoding="utf-8")
    return json.loads((source / "tokenizer_config.json").read_bytes())["chat_template"]


def _add_vocabulary(writer: gguf.GGUFWriter, source: Path, config: dict[str, Any]) -> None:
    tokenizer = json.loads((source / "tokenizer.json").read_bytes())
    tokens = {number: (text, gguf.TokenType.NORMAL) for text, number in tokenizer["model"]["vocab"].items()}
    for added in tokenizer["added_tokens"]:
        kind = gguf.TokenType.CONTROL if added["special"] else gguf.TokenType.USER_DEFINED
        tokens[added["id"]] = (added["content"], kind)
    texts, kinds = zip(*(tokens[number] for number in range(config["vocab_size"])), strict=True)
    writer.add_tokenizer_model("gpt2")
    writer.add_token_list(texts)
    writer.add_token_types(kinds)
    writer.add_token_merges(
        [pair if isinstance(pair, str) else " ".join(pair) for pair in tokenizer["model"]["merges"]]
    )
    writer.add_bos_token_id(config["bos_token_id"])
    writer.add_eos_token_id(config["eos_token_id"])
    writer.add_add_bos_token(False)


def _add_weights(
    writer: gguf.GGUFWriter, source: Path, config: dict[str, Any], names: gguf.TensorNameMap, quantisation: str
) -> None:
    heads = {"q_proj": config["num_attention_heads"], "k_proj": config["num_key_value_heads"]}
    for file in sorted(source.glob("*.safetensors")):
        shard = safe_open(file, "pt")
        for name in shard.keys():  # noqa: SIM118
            weight = shard.get_tensor(name).float().numpy()
            if count := heads.get(name.split(".")[-2]):
                # llama.cpp rotates neighbouring channels together, where transformers pairs a head's two halves.
                weight = weight.reshape(count, 2, -1, weight.shape[1]).swapaxes(1, 2).reshape(weight.shape)
            kind = gguf.GGMLQuantizationType[quantisation]
            if weight.ndim == 1:
                kind = gguf.GGMLQuantizationType.F32
            elif "embed_tokens" in name:  # It is also the output layer, which suffers most in fewer bits.
                kind = gguf.GGMLQuantizationType.Q8_0
            writer.add_tensor(str(names.get_name(name, (".weight",))), gguf.quantize(weight, kind), raw_dtype=kind)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("model")
    parser.add_argument("target", type=Path)
    parser.add_argument("--quantisation", default="Q8_0", choices=["Q8_0", "Q4_0"])
    options = parser.parse_args()
    write_gguf(models.fetch(options.model), options.target, options.quantisation)


if __name__ == "__main__":
    main()
