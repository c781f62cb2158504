"""The NR tables, the link model, propagation, fading and mobility."""
