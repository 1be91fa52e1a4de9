"""All that is learnt, as one object."""
