"""Forms: what they offer, and how what they send is read."""
