"""What the panel does, without any widget: coroutines over the scene and two workers."""
