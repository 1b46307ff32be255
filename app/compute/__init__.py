"""The processor and memory that a job may use."""
