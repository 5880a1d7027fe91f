"""What several kernels are built of, as in nnet_utils/blocks."""
