"""The daemon is put together here, from the camera runtime and the web app."""
