"""The default model: several unlike learners, averaged."""
