"""Labels and checkpoints in, one deployable model file out."""

import os

# By default these libraries send analytics, install whatever a checkpoint names, and unpickle freely.
os.environ.update(
    YOLO_OFFLINE="1",
    YOLO_AUTOINSTALL="0",
    YOLO_VERBOSE="0",
    ULTRALYTICS_SAFE_LOAD="1",
    ORT_DISABLE_TELEMETRY="1",
    HF_HUB_DISABLE_TELEMETRY="1",
)
# Ultralytics would otherwise hold torch to one thread.
os.environ.setdefault("OMP_NUM_THREADS", str(os.process_cpu_count()))

# httpcore2 2.19 overflows on a timeout of over 24 days, such as one that is meant as "for ever".
for _name in ("HF_HUB_ETAG_TIMEOUT", "HF_HUB_DOWNLOAD_TIMEOUT"):
    if os.environ.get(_name, "").isdecimal():
        os.environ[_name] = str(min(int(os.environ[_name]), 86400))
