"""One-time conversions to int8. Only these import torch and transformers, so later runs start quickly."""

import json
from pathlib import Path

from socialsig.errors import ModelError
from socialsig.models.downloads import converted, described, fetch, in_onnx

_LEAST_CORRELATION = 0.8


def whisper_folder(name: str) -> Path:
    """The Hugging Face files of a Whisper size, name or folder, with the original weights."""
    whisper_described(name)
    return fetch(name)


def whisper_described(name: str) -> Path:
    """The folder of a Whisper's Hugging Face files, checked, and perhaps without the weights."""
    folder = described(name)
    try:
        kind = json.loads((folder / "config.json").read_text(encoding="utf-8")).get("model_type")
    except (OSError, ValueError):
        kind = None
    if kind != "whisper" or not (folder / "tokenizer.json").is_file():
        raise ModelError(
            f"{name} is not a Whisper model in the Hugging Face layout (config.json, tokenizer.json and weights). "
            "Use tiny, base, small or a name such as openai/whisper-large-v3-turbo."
        )
    return folder


def whisper_int8(name: str) -> Path:
    """The folder of Whisper converted for CTranslate2."""
    whisper_described(name)

    def convert(source: Path, folder: Path) -> None:
        from ctranslate2.converters import TransformersConverter
        from transformers.utils.logging import disable_progress_bar

        disable_progress_bar()
        try:
            TransformersConverter(str(source)).convert(str(folder), quantization="int8", force=True)
        except (ValueError, RuntimeError) as error:
            raise ModelError(f"{name} could not be converted ({error}). Try --engine openai-whisper.") from error
        if not _agreement(source, folder) >= _LEAST_CORRELATION:
            raise ModelError(
                f"{name} was converted, but does not give the original's output. "
                "Run again, or try --engine openai-whisper."
            )

    return converted(name, f"{Path(name).name}-int8", convert)


def _agreement(original: Path, converted: Path) -> float:
    """The correlation of the two models' scores for a first token, which pass through encoder and decoder."""
    import ctranslate2
    import numpy as np
    import torch
    from tokenizers import Tokenizer
    from transformers import WhisperForConditionalGeneration

    model = WhisperForConditionalGeneration.from_pretrained(original).float()
    tokenizer = Tokenizer.from_file(str(original / "tokenizer.json"))
    features = np.sin(np.arange(model.config.num_mel_bins * 3000, dtype=np.float32) / 20).reshape(1, -1, 3000)
    prompt = [tokenizer.token_to_id(token) for token in ("<|startoftranscript|>", "<|notimestamps|>")]
    with torch.no_grad():
        expected = model(torch.from_numpy(features), decoder_input_ids=torch.tensor([prompt])).logits[0, -1]
    engine = ctranslate2.models.Whisper(str(converted), compute_type="int8")
    (result,) = engine.generate(
        ctranslate2.StorageView.from_array(features),
        [prompt],
        beam_size=1,
        max_length=2 * len(prompt),
        return_logits_vocab=True,
        suppress_tokens=[],
        suppress_blank=False,
    )
    return float(np.corrcoef(expected, np.array(result.logits[0][0]).ravel())[0, 1])


def aligner_int8() -> Path:
    """wav2vec 2.0 as an ONNX file."""
    return in_onnx("aligner", "aligner-int8", (1, 16_000))
