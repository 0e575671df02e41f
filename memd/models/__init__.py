"""Local ONNX models: finding, downloading and running them."""

import os

# Both libraries report usage unless told not to, and onnxruntime reads this as it is imported.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
