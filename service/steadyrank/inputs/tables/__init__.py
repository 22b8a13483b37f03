"""What a table holds, whatever its container: its header, its cells and its columns of names."""
