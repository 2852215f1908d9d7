"""Speed and memory, as docs/performance.md reports them."""
