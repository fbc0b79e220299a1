"""Lambda entry points."""

import gc
import os

if "LAMBDA_TASK_ROOT" in os.environ:
    # Imports make many objects and no garbage. Collecting during them would take a tenth of a cold start.
    gc.set_threshold(200_000)
