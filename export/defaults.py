"""The paper's models and sizes, which are the defaults. Reading them loads no library."""

PAPER_SAM = "facebook/sam-vit-huge"
PAPER_SEGGPT = "BAAI/seggpt-vit-large"
PAPER_MATCHER = "google/vit-base-patch16-224"
PAPER_WEIGHTS, PAPER_EPOCHS, PAPER_SIZE = "yolov8n-seg.pt", 200, 1280
