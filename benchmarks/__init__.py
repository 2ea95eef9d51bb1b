"""The measurements behind docs/. Run each from the checkout, as `python -m benchmarks.NAME`."""

import os

os.environ["ORT_DISABLE_TELEMETRY"] = "1"

# What a listener that is started from here should see: the user's environment, not our tuning.
USERS_ENVIRONMENT = dict(os.environ)
os.environ["OPENBLAS_NUM_THREADS"] = os.environ["OMP_NUM_THREADS"] = "1"
