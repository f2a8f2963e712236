"""One reader for RIPTSeg, COCO, YOLO-seg and LabelMe labels."""
