"""What code computes from a timeline for a question."""
