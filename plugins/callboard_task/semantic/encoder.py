"""Turns text into vectors with an ONNX sentence-embedding model."""

from __future__ import annotations

import hashlib
import os
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from tokenizers import CompiledTokenizer, Tokenizer, Truncation

from callboard_task.words import words

Vectors = NDArray[np.float32]

_MAX_TOKENS = 128
# English models have about 30,000 tokens, and multilingual ones 120,000 or more.
_MULTILINGUAL_VOCABULARY = 100_000
_LAST_LATIN_LETTER = "\u024f"


class Encoder:
    """A model and its tokenizer."""

    def __init__(self, weights: Path, tokenizer: Path) -> None:
        # ONNX Runtime reports to its maker unless this is set before it loads.
        os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
        import onnxruntime

        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1  # One sentence is too little work to share out.
        options.log_severity_level = 4  # It would print what it also raises.
        self._session = onnxruntime.InferenceSession(weights, options, ["CPUExecutionProvider"])
        self._inputs = [each.name for each in self._session.get_inputs()]
        self._tokenizer = _compile(tokenizer)
        self._multilingual = self._tokenizer.get_vocab_size() >= _MULTILINGUAL_VOCABULARY
        stamps = [
            (file, file.stat().st_size, file.stat().st_mtime) for file in (weights, tokenizer)
        ]
        self.fingerprint = hashlib.sha256(repr(stamps).encode()).hexdigest()[:16]

    def supports(self, text: str) -> bool:
        """Tell whether the model knows a text's script. It cannot rank text in any other."""
        latin = [word[0] <= _LAST_LATIN_LETTER for word in words(text)]
        return bool(latin) and (self._multilingual or 2 * sum(latin) >= len(latin))

    def encode(self, text: str) -> Vectors:
        """Return a text's vector, of length 1.

        There is no batching: in a quantised model a text's vector would depend on its batch.
        """
        text = text.encode(errors="replace").decode()  # A command line can hold stray bytes.
        ids = np.array([self._tokenizer.encode(text).ids], dtype=np.int64)
        known = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": 0 * ids}
        output = self._session.run(None, {name: known[name] for name in self._inputs})[0]
        return normalise(output.reshape(-1, output.shape[-1]).mean(axis=0, dtype=np.float32))


def normalise(vector: Vectors) -> Vectors:
    """Scale a vector to length 1. A zero vector stays as it is."""
    return vector / np.float32(np.linalg.norm(vector) or 1)


def _compile(path: Path) -> CompiledTokenizer:
    tokenizer = Tokenizer.from_file(path)
    tokenizer.padding = None
    tokenizer.truncation = Truncation(max_length=_MAX_TOKENS)
    return tokenizer.compile()
