"""Speed and memory, as docs/reference/performance.md reports them."""
