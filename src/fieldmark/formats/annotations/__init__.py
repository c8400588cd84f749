"""The files of labelling tools and data sets: COCO, YOLO, Pascal VOC and others."""
