"""What may leave this machine, and as which bytes."""
