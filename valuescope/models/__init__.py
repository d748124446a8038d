"""The bundle, tokenising, batching and inference. No torch."""
