"""The drivers round the Scorer and the Monitor: in one process, and on Kafka."""
