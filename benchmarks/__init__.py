"""Times each feature through each interface, beside a baseline: python -m benchmarks DATA_DIR"""
