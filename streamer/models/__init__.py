"""Transformers models, prepared once and then run by ONNX Runtime or torch."""
