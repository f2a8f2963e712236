"""One reader for RIPTSeg, COCO, YOLO-seg and LabelMe labels, and for PNG masks."""
