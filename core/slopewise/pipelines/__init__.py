"""Pipelines: an encoder and a model, fitted together on one draw of training samples."""
