"""Reads models in the format of Hugging Face's `transformers`: JSON, safetensors and a tokeniser, never a pickle."""
