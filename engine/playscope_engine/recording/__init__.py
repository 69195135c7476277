"""The format of a recording, and writing it. docs/recordings.md describes it."""
