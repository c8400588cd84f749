"""Running stages on many photos: the extractor, threads or a cluster, and the store."""
