"""Text that a camera burns into its picture is found and painted out here."""
