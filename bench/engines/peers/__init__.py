"""What runs in the environment of the peers, which has no PyTorch."""

import os

# Some peers report their use as soon as they are imported.
os.environ.update(OPENVINO_TELEMETRY_OPTOUT="1", NNCF_CI="1", ORT_DISABLE_TELEMETRY="1")
