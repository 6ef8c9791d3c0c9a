"""The service's request and response models."""
