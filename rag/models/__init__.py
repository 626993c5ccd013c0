"""The models: tuned local ones and hosted ones."""

import os

# Both libraries read these when they are imported, which only this package does.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
