"""The kinds that can be trained, and the paper's models and sizes. Reading them loads no library."""

PAPER_SAM = "facebook/sam-vit-huge"
PAPER_SEGGPT = "BAAI/seggpt-vit-large"
PAPER_MATCHER = "google/vit-base-patch16-224"
PAPER_WEIGHTS, PAPER_EPOCHS, PAPER_SIZE = "yolov8n-seg.pt", 200, 1280

TRAINERS = {
    "dense": "export.kinds.dense.train",
    "yolov8": "export.kinds.yolov8.finetune",
    "persam": "export.kinds.foundation.persam",
    "persam-f": "export.kinds.foundation.persam",
    "seggpt": "export.kinds.foundation.seggpt",
    "forest": "export.kinds.forest",
}
