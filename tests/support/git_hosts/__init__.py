"""Git hosts on loopback: a real Gitea, and a stand-in for GitHub. Both have the same verbs for a test."""
