"""What an agent's shell commands did, as far as their text and output tell."""
