"""The entry point for Hugging Face Inference Endpoints. Every checkpoint carries a copy."""

from typing import Any

from transformers import pipeline


class EndpointHandler:
    def __init__(self, path: str = ".") -> None:
        self.classify = pipeline("text-classification", path, trust_remote_code=True)

    def __call__(self, data: dict[str, Any]) -> list[list[dict[str, str | float]]]:
        """For each input, its labels with their scores, the likeliest first."""
        inputs, parameters = data["inputs"], {"top_k": None} | (data.get("parameters") or {})
        return self.classify(inputs if isinstance(inputs, list) else [inputs], **parameters)
