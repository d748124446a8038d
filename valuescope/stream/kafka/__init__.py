"""The Kafka driver: `ingest` and the Faust `worker`."""
