"""What the data of every kind of judgment have in common."""
