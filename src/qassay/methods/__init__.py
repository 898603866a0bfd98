"""The ways of testing an assertion, each behind one interface."""
