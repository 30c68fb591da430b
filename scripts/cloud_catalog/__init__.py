"""Generates the lists of aws, gcloud and az commands in data/generated from the vendors' models."""
