"""What any posterior needs, whatever its model: the verdict, LOO and the saved file."""
