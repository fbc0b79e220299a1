"""Resources, their settings and what they inherit."""
