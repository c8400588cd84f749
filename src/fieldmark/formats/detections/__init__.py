"""MegaDetector's format, which detectors write and Timelapse reads."""
