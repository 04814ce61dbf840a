"""Transformers models, prepared once and then run by ONNX Runtime or torch."""

import os

# ONNX Runtime reports to its makers from the moment that it is imported, unless this is set before.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
