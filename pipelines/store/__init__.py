"""Where models come from and go to: model folders, the registry and serving."""
