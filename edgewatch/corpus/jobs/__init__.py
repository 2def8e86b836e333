"""What can be asked of an open corpus. Each job stores what it finds as fields."""
