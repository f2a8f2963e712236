"""Adding to a camera's history, and mending it: `import` and `remeasure`."""
