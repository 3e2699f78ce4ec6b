"""What `cargo xtask generate` writes from the protocol's schema."""
