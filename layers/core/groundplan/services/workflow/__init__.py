"""What the state machine does at each step."""
