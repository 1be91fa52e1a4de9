"""The checks that an untrusted file must pass before a library opens it."""
