"""The default classifier: a weighted sum of part kernels."""
