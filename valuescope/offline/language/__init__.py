"""What a language model does for us: labels, rewrites and proposed dimensions."""
