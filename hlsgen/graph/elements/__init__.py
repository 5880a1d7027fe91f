"""What is known of each single element of a tensor."""
