"""One folder for each task. Shared code reaches them only through `pipelines.task`."""
