"""The bootstrap and its intervals."""
